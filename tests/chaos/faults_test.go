package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

const lease = 4 * time.Second

// A fault is something that was done. One with no victim could make no worker lose a call; "nats" could make any.
type fault struct {
	kind, victim string
	start, end   time.Time
}

// A storm does faults, several at once, but one at a time to each thing.
type storm struct {
	*cluster
	races chan race
	// These are held while NATS, the engine and the endpoint have a fault.
	natsBusy, engineBusy, modelBusy sync.Mutex

	mu     sync.Mutex
	faults []*fault
}

// A kind of fault chooses its victim.
type kind struct {
	name   string
	weight int
	aim    func(*storm, *rand.Rand) (victim string, busy *sync.Mutex, do func())
}

// toService aims at a random service.
func toService(do func(*storm, *service, *rand.Rand)) func(*storm, *rand.Rand) (string, *sync.Mutex, func()) {
	return func(s *storm, r *rand.Rand) (string, *sync.Mutex, func()) {
		victim := s.services[r.IntN(len(s.services))]
		return victim.name, &victim.busy, func() { do(s, victim, r) }
	}
}

// toLeader aims at the NATS server that leads a stream, and then lets the cluster heal.
func toLeader(do func(*storm, *process, *rand.Rand)) func(*storm, *rand.Rand) (string, *sync.Mutex, func()) {
	return func(s *storm, r *rand.Rand) (string, *sync.Mutex, func()) {
		return "nats", &s.natsBusy, func() {
			name, at := []string{"GREENLIGHT_RUNS", "GREENLIGHT_RUNS", "GREENLIGHT_JOBS", "GREENLIGHT_BLOBS"}[r.IntN(4)], -1
			if s.await("a leader", func() bool {
				if stream, err := s.bus.JS.Stream(s.Context(), name); err == nil {
					at = slices.IndexFunc(s.nats, func(p *process) bool { return p.name == stream.CachedInfo().Cluster.Leader })
				}
				return at >= 0
			}) {
				do(s, s.nats[at], r)
				s.await("NATS to heal", s.natsIsWell)
			}
		}
	}
}

// last lets a fault last for a random time.
func (s *storm) last(r *rand.Rand, least, most time.Duration) {
	_ = bus.Sleep(s.Context(), least+time.Duration(r.Int64N(int64(most-least))))
}

func (s *storm) end(p *process, signal syscall.Signal, r *rand.Rand) {
	down := time.Duration(r.Int64N(int64(time.Second)))
	p.end(signal, down)
	s.last(r, down, down+100*time.Millisecond)
}

func (s *storm) pause(p *process, r *rand.Rand) {
	p.signal(syscall.SIGSTOP)
	s.last(r, lease+time.Second, lease+3*time.Second)
	p.signal(syscall.SIGCONT)
}

// fill keeps a process's disk full for a time.
func (s *storm) fill(p *process, r *rand.Rand) {
	defer testbed.Fill(s, s.disks[p.name])()
	s.last(r, time.Second, 4*time.Second)
}

var kinds = []kind{
	{"SIGKILL", 6, toService(func(s *storm, victim *service, r *rand.Rand) { s.end(victim.process, syscall.SIGKILL, r) })},
	{"SIGTERM", 4, toService(func(s *storm, victim *service, r *rand.Rand) { s.end(victim.process, syscall.SIGTERM, r) })},
	{"SIGSTOP past the lease", 4, toService(func(s *storm, victim *service, r *rand.Rand) { s.pause(victim.process, r) })},
	{"cut from NATS", 4, toService(func(s *storm, victim *service, r *rand.Rand) {
		victim.link.cut(func() { s.last(r, time.Second, lease+3*time.Second) }, r.IntN(2) == 0)
	})},
	{"full disk of a service", 2, toService(func(s *storm, victim *service, r *rand.Rand) { s.fill(victim.process, r) })},
	{"SIGKILL of a NATS leader", 1, toLeader(func(s *storm, leader *process, r *rand.Rand) { s.end(leader, syscall.SIGKILL, r) })},
	{"SIGSTOP of a NATS leader", 1, toLeader((*storm).pause)},
	{"full disk of a NATS leader", 1, toLeader(func(s *storm, leader *process, r *rand.Rand) {
		s.fill(leader, r)
		s.end(leader, syscall.SIGTERM, r) // it stores nothing more until it is restarted
	})},
	{"removed container", 3, func(s *storm, r *rand.Rand) (string, *sync.Mutex, func()) {
		return "", &s.engineBusy, func() {
			s.await("a container to remove", func() bool {
				running := s.containers()
				if len(running) == 0 {
					return false
				}
				_, err := s.docker("rm", "--force", running[r.IntN(len(running))])
				return err == nil
			})
		}
	}},
	{"engine restart", 1, func(s *storm, r *rand.Rand) (string, *sync.Mutex, func()) {
		return "", &s.engineBusy, func() {
			s.end(s.engine, syscall.SIGTERM, r)
			s.await("the engine", s.engineAnswers)
		}
	}},
	{"failing endpoint", 2, func(s *storm, r *rand.Rand) (string, *sync.Mutex, func()) {
		return "", &s.modelBusy, func() {
			defer s.model.failing.Store(0)
			s.model.failing.Store([]int32{-1, 429, 500, 503}[r.IntN(4)])
			s.last(r, time.Second, 4*time.Second)
		}
	}},
	{"racing decisions", 2, toUser(func(r *rand.Rand) race {
		cancel := r.IntN(2) == 0
		return func(u *user, run *pb.Run) error { return u.answerAtOnce(run, cancel) }
	})},
	{"cancel that races a claim", 2, toUser(func(*rand.Rand) race { return (*user).approveThenCancel })},
}

// toUser offers a race to whichever user next comes to a gate.
func toUser(choose func(*rand.Rand) race) func(*storm, *rand.Rand) (string, *sync.Mutex, func()) {
	return func(s *storm, r *rand.Rand) (string, *sync.Mutex, func()) {
		return "", new(sync.Mutex), func() {
			select {
			case s.races <- choose(r):
			case <-s.Context().Done():
			}
		}
	}
}

// lacks says what a kind of fault needs that this machine does not give, or is empty.
func (s *storm) lacks(k kind) string {
	switch {
	case k.name == "engine restart" && s.engine == nil:
		return "root and dockerd, to start an engine of its own"
	case strings.HasPrefix(k.name, "full disk") && len(s.disks) < len(s.services)+len(s.nats):
		return "the right to mount a file system"
	}
	return ""
}

// possible leaves out the kinds that cannot be done here.
func (s *storm) possible() []kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return s.lacks(k) != "" })
}

// reportKinds gives each kind of fault a subtest, which is skipped unless that fault was done.
func (s *storm) reportKinds(t *testing.T) {
	counts := map[string]int{}
	for _, f := range s.faults {
		counts[f.kind]++
	}
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			switch {
			case s.lacks(k) != "":
				t.Skip("not injected: it needs " + s.lacks(k))
			case counts[k.name] == 0:
				t.Skip("not injected: the suite ended before its turn")
			}
			t.Logf("injected %d times", counts[k.name])
		})
	}
}

// strike starts a fault once its victim is free of any other. It has a random source of its own, so a seed gives the same faults.
func (s *storm) strike(k kind, seed uint64, underWay *sync.WaitGroup) {
	victim, busy, do := k.aim(s, rand.New(rand.NewPCG(seed, 0)))
	underWay.Go(func() {
		busy.Lock()
		defer busy.Unlock()
		f := &fault{kind: k.name, victim: victim, start: time.Now()}
		s.mu.Lock()
		s.faults = append(s.faults, f)
		s.mu.Unlock()
		do()
		s.mu.Lock()
		defer s.mu.Unlock()
		f.end = time.Now()
		s.record("%s %s, since %s", f.kind, f.victim, f.start.Format(stamp))
	})
}

const stamp = "15:04:05.000"

// record adds a line to the log of the faults and the runs.
func (c *cluster) record(format string, args ...any) {
	if file, err := os.OpenFile(filepath.Join(c.dir, "faults.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644); err == nil {
		_, _ = fmt.Fprintln(file, time.Now().Format(stamp), fmt.Sprintf(format, args...))
		_ = file.Close()
	}
}
