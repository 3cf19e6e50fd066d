package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
)

// check panics, so that deferred clean-ups run.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func newDir() string { return must(os.MkdirTemp(scratch, "")) }

func command(dir string, args ...string) *exec.Cmd {
	c := exec.CommandContext(background, args[0], args[1:]...)
	c.Dir = dir
	c.Env = append(os.Environ(), "OPENAI_BASE_URL="+endpoint, "OPENAI_API_KEY=key", "GREENLIGHT_TOKEN=bench", "GREENLIGHT_MAX_REQUEST_RATE=0")
	c.Env = append(c.Env, "GREENLIGHT_CAP=proof-time=0") // its trials would count as the harness's own time
	return c
}

// timed runs a command to its end.
func timed(c *exec.Cmd) time.Duration {
	started := time.Now()
	if out, err := c.CombinedOutput(); err != nil {
		log.Panicf("%v: %v\n%s", c.Args, err, out[max(0, len(out)-3000):])
	}
	return time.Since(started)
}

func quantile(times []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(q*float64(len(times)-1)+0.5)]
}

func median(n int, measure func() time.Duration) time.Duration {
	var times []time.Duration
	for range n {
		times = append(times, measure())
	}
	return quantile(times, 0.5)
}

// newRepo has so many files of 2 KB, a hundred to a folder. No image has been prepared for it.
func newRepo(files int) string {
	dir := newDir()
	for n := range files {
		folder := filepath.Join(dir, "data", fmt.Sprint(n/100))
		check(errors.Join(os.MkdirAll(folder, 0o755),
			os.WriteFile(filepath.Join(folder, fmt.Sprint(n%100)), bytes.Repeat(fmt.Appendf(nil, "%-63d\n", n), 32), 0o644)))
	}
	check(os.WriteFile(filepath.Join(dir, "log"), []byte(rand.Text()), 0o644))
	timed(command(dir, "sh", "-ec",
		"git init -q; git add .; git -c gc.auto=0 -c user.name=Bench -c user.email=bench@localhost commit -qm Start"))
	return dir
}

// A server is a `greenlight serve`.
type server struct {
	*exec.Cmd
	api pb.RunServiceClient
	// page is the review page's address, if it serves one.
	page string
}

// serve returns once it is ready.
func serve(args ...string) server {
	s := server{Cmd: command("", append([]string{*program, "serve", "--listen", "127.0.0.1:0", "--data-dir", newDir()}, args...)...)}
	lines := bufio.NewScanner(must(s.StderrPipe()))
	check(s.Start())
	for !strings.HasSuffix(lines.Text(), "msg=ready") {
		before := lines.Text()
		if !lines.Scan() {
			log.Panic("serve ended: ", before)
		}
		if _, address, found := strings.Cut(lines.Text(), " url="); found {
			s.page = address
		}
		if _, address, found := strings.Cut(lines.Text(), " address="); found {
			s.api = pb.NewRunServiceClient(must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))))
		}
	}
	go func() {
		for lines.Scan() {
			if !strings.Contains(lines.Text(), "level=INFO") {
				log.Print(lines.Text())
			}
		}
	}()
	return s
}

func (s server) stop() {
	_ = s.Process.Signal(syscall.SIGTERM)
	_ = s.Wait()
}

// mib reads one of the process's figures of memory, such as VmHWM. It needs Linux.
func (s server) mib(name string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid)))), name+":")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

// startNATS runs one in this process.
func startNATS(dir string, synced bool) (url string, stop func()) {
	s := must(natsserver.NewServer(&natsserver.Options{
		Host:       "127.0.0.1",
		Port:       -1,
		JetStream:  true,
		SyncAlways: synced,
		StoreDir:   dir,
		NoSigs:     true,
	}))
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		log.Panic("NATS did not start")
	}
	return s.ClientURL(), func() {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

// upload gives the id under which runs can start on a repository. It serves for any number of them while the first is kept.
func (s server) upload(repo string) string {
	var archive bytes.Buffer
	check(source.Folder(background, repo, source.Options{}, &archive))
	stream := must(s.api.UploadSource(background))
	for part := range slices.Chunk(archive.Bytes(), 1<<20) {
		check(stream.Send(&pb.UploadSourceRequest{Data: part}))
	}
	return must(stream.CloseAndRecv()).GetUploadId()
}

const wideWindow = 2_000_000

// plan takes a job as far as the gate of its plan.
func (s server) plan(upload string, j *job) *pb.Run {
	spec := &pb.RunSpec{
		Task: j.task, Checks: []string{"true"}, Environment: &pb.Environment{Image: testbed.FullImage}, ContextWindow: wideWindow,
		Limits: &pb.Limits{MaxModelCalls: 10_000, MaxTokens: 1e12},
	}
	return s.await(must(s.api.CreateRun(background, &pb.CreateRunRequest{
		Spec:   spec,
		Source: &pb.CreateRunRequest_Upload{Upload: &pb.Upload{UploadId: upload}},
	})).GetRun())
}

// approve returns the run when it next waits, or has succeeded.
func (s server) approve(run *pb.Run) *pb.Run {
	return s.await(must(s.api.Approve(background, &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId()})).GetRun())
}

func (s server) await(since *pb.Run) *pb.Run {
	ctx, stop := context.WithCancel(background)
	defer stop()
	for stream := must(s.api.WatchRun(ctx, &pb.WatchRunRequest{RunId: since.GetId()})); ; {
		switch run := must(stream.Recv()).GetRun(); {
		case run.GetCause() != pb.Cause_CAUSE_UNSPECIFIED:
			log.Panic(run.GetReason())
		case run.GetUpdateTime().AsTime().After(since.GetUpdateTime().AsTime()) && (run.GetApproval() != nil || runs.Final(run)):
			return run
		}
	}
}

// finish takes a job through to its branch, and returns when its plan was approved.
func (s server) finish(upload string, j *job) time.Time {
	run := s.plan(upload, j)
	approved := time.Now()
	s.approve(s.approve(run))
	return approved
}

func together(n int, do func(int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}
