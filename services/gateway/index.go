package gateway

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// An index holds the short form of every run. Each use first reads the states written since the last, so it is never
// stale. It starts from a small stream that the outbox keeps, as finished runs' own states lie far apart on the disk.
type index struct {
	// turn is a lock that a caller can give up waiting for.
	turn     *semaphore.Weighted
	sequence uint64
	// byID is nil until the index is loaded.
	byID   map[string]*listing
	sorted []*listing
	// These count the runs that have not ended.
	active map[string]int
	states map[pb.RunState]int
	// A run that has ended since readAt can be gone, unseen, once retention has passed. The index is then loaded anew.
	readAt    time.Time
	retention time.Duration
	// pruned is how many runs were left when the removed ones were last dropped.
	pruned int
}

// indexReaders is how many runs' states are read at once when the index is loaded.
const indexReaders = 8

// A listing keeps a run encoded, in a fifth of the memory.
type listing struct {
	sortKey, tenant string
	state           pb.RunState
	removal         time.Time
	storedBytes     uint64
	labels          labelFilter
	short           []byte
}

func (l *listing) id() string                 { return l.sortKey[timeDigits:] }
func (l *listing) removed(now time.Time) bool { return !l.removal.IsZero() && !now.Before(l.removal) }

// A labelFilter is a Bloom filter of labels. In eight bytes, it spares a search from decoding nearly all the runs that lack one.
type labelFilter uint64

var labelSeed = maphash.MakeSeed()

func labelFilterOf(labels map[string]string) (f labelFilter) {
	for key, value := range labels {
		hash := maphash.Comparable(labelSeed, [2]string{key, value})
		f |= 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
	}
	return f
}

func (f labelFilter) mayHold(other labelFilter) bool { return f&other == other }

// noteInIndex is the outbox for a run's first and last states.
func (g *Gateway) noteInIndex(ctx context.Context, run *pb.Run, event string) error {
	var data []byte
	if event == "ended" {
		data, _ = proto.Marshal(short(run))
	}
	_, err := g.Bus.JS.Publish(ctx, bus.IndexSubject(run.GetId(), event), data)
	return err
}

// with calls use on an index that is up to date.
func (x *index) with(ctx context.Context, b *bus.Bus, use func(*index) error) error {
	if err := x.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer x.turn.Release(1)
	began := time.Now()
	if x.byID == nil || x.retention > 0 && began.Sub(x.readAt) > x.retention {
		if err := x.load(ctx, b); err != nil {
			x.byID = nil
			return err
		}
	}
	now := time.Now()
	if len(x.sorted) > x.pruned+x.pruned/10 { // only after a tenth more, as this walks all runs
		x.sorted = slices.DeleteFunc(x.sorted, func(l *listing) bool { return l.removed(now) })
		maps.DeleteFunc(x.byID, func(_ string, l *listing) bool { return l.removed(now) })
		x.pruned = len(x.sorted)
	}
	for message, err := range b.Since(ctx, bus.States, x.sequence) {
		run, err := runIn(ctx, b, message, err)
		if err != nil {
			return err
		}
		x.sequence = message.Sequence
		if run != nil {
			x.set(run)
		}
	}
	x.readAt = began
	return use(x)
}

// runIn gives nil for a run that is being removed, or is damaged. One such must not keep all others from being listed.
func runIn(ctx context.Context, b *bus.Bus, state bus.Message, err error) (*pb.Run, error) {
	record := new(pb.Record)
	if err == nil {
		err = b.Decode(ctx, state.Data, record)
	}
	if errors.Is(err, bus.ErrNotFound) || errors.Is(err, bus.ErrIncomplete) {
		return nil, nil
	}
	return record.GetRun(), err
}

func (x *index) load(ctx context.Context, b *bus.Bus) error {
	x.sequence = 0
	x.byID = map[string]*listing{}
	x.active = map[string]int{}
	x.states = map[pb.RunState]int{}
	// All that the outbox has acknowledged is in the stream. What follows is read from the states themselves.
	if outbox, err := b.Runs.Consumer(ctx, outboxName); err == nil {
		x.sequence = outbox.CachedInfo().AckFloor.Stream
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return err
	}
	var begun []string
	err := b.ReadAll(ctx, b.Index, func(m bus.Message) error {
		if len(m.Data) == 0 {
			begun = append(begun, strings.Split(m.Subject, ".")[2])
			return nil
		}
		run := new(pb.Run)
		if err := proto.Unmarshal(m.Data, run); err != nil {
			return err
		}
		x.byID[run.GetId()] = x.count(run)
		return nil
	})
	if err != nil {
		return err
	}
	var mu sync.Mutex
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(indexReaders)
	unfinished := slices.DeleteFunc(begun, func(id string) bool { return x.byID[id] != nil })
	for _, id := range unfinished {
		readers.Go(func() error {
			state, err := b.Last(ctx, bus.StateSubject(id))
			run, err := runIn(ctx, b, state, err)
			mu.Lock()
			defer mu.Unlock()
			if run != nil {
				x.byID[id] = x.count(run)
			}
			return err
		})
	}
	err = readers.Wait()
	x.sorted = slices.SortedFunc(maps.Values(x.byID), func(a, b *listing) int { return strings.Compare(a.sortKey, b.sortKey) })
	return err
}

// count adds a run to the counts, and returns its listing.
func (x *index) count(run *pb.Run) *listing {
	l := &listing{sortKey: sortKey(run), tenant: run.GetTenant(), state: run.GetState(), labels: labelFilterOf(run.GetSpec().GetLabels())}
	l.storedBytes = run.GetStoredBytes()
	l.short, _ = proto.Marshal(short(run))
	if run.GetRemoveTime() != nil {
		l.removal = run.GetRemoveTime().AsTime()
	}
	x.tally(l, 1)
	return l
}

func (x *index) tally(l *listing, by int) {
	if !slices.Contains(runs.FinalStates, l.state) {
		x.active[l.tenant] += by
		x.states[l.state] += by
	}
}

func (x *index) find(sortKey string) (int, bool) {
	return slices.BinarySearchFunc(x.sorted, sortKey, func(l *listing, sortKey string) int { return strings.Compare(l.sortKey, sortKey) })
}

func (x *index) set(run *pb.Run) {
	l := x.count(run)
	before := x.byID[run.GetId()]
	if before != nil {
		x.tally(before, -1)
		if before.sortKey == l.sortKey {
			*before = *l
			return
		}
		at, _ := x.find(before.sortKey) // an earlier run under the same idempotency key
		x.sorted = slices.Delete(x.sorted, at, at+1)
	}
	at, _ := x.find(l.sortKey)
	x.byID[run.GetId()] = l
	x.sorted = slices.Insert(x.sorted, at, l)
}
