package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// indexReaders is how many runs' states are read at once when the index is loaded.
const indexReaders = 8

// An Index holds the short form of every run. Each use first reads the states written since the last, so it is never
// stale. It starts from a small stream that the outbox keeps, as finished runs' own states lie far apart on the disk.
type Index struct {
	bus       *bus.Bus
	retention time.Duration

	// lock guards what follows. Unlike with a mutex, a caller can give up waiting for it.
	lock *semaphore.Weighted
	// table is nil until the index is loaded.
	table *table
	// sequence is that of the newest state in the table, and readAt is when the store last had no newer one.
	sequence uint64
	readAt   time.Time
}

func newIndex(b *bus.Bus, retention time.Duration) *Index {
	return &Index{bus: b, retention: retention, lock: semaphore.NewWeighted(1)}
}

// indexBegun writes to the index's stream that a run exists.
func indexBegun(ctx context.Context, b *bus.Bus, run *pb.Run) error {
	_, err := b.JS.Publish(ctx, bus.IndexSubject(run.GetId(), "begun"), nil)
	return err
}

// indexEnded writes a finished run's short form to the index's stream.
func indexEnded(ctx context.Context, b *bus.Bus, run *pb.Run) error {
	data, err := proto.Marshal(shortForm(run))
	if err != nil {
		return err
	}
	_, err = b.JS.Publish(ctx, bus.IndexSubject(run.GetId(), "ended"), data)
	return err
}

// Refresh brings the index up to date, so that its next use has little to read.
func (x *Index) Refresh(ctx context.Context) error {
	return x.read(ctx, func(*table) error { return nil })
}

// read calls use on a table that is up to date.
func (x *Index) read(ctx context.Context, use func(*table) error) error {
	if err := x.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer x.lock.Release(1)
	began := time.Now()
	// Once retention has passed, a run can have ended and gone without this index seeing either.
	if x.retention > 0 && began.Sub(x.readAt) > x.retention {
		x.table = nil
	}
	if x.table == nil {
		if err := x.load(ctx); err != nil {
			return err
		}
	}
	x.table.prune(time.Now())
	if err := x.catchUp(ctx); err != nil {
		return err
	}
	x.readAt = began
	return use(x.table)
}

func (x *Index) catchUp(ctx context.Context) error {
	for state, err := range x.bus.Since(ctx, bus.States, x.sequence) {
		if err != nil {
			return err
		}
		run, err := x.runIn(ctx, state)
		if err != nil {
			return err
		}
		x.sequence = state.Sequence
		if run != nil {
			x.table.set(run)
		}
	}
	return nil
}

// runIn gives nil for a run that is being removed, or is damaged. One such must not keep all others from being listed.
func (x *Index) runIn(ctx context.Context, state bus.Message) (*pb.Run, error) {
	record := new(pb.Record)
	err := decode(ctx, x.bus, state.Data, record)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrIncomplete) || errors.Is(err, ErrUndecodable) {
		return nil, nil
	}
	return record.GetRun(), err
}

func (x *Index) load(ctx context.Context) error {
	// All that the outbox has acknowledged is in the stream. What follows is read from the states themselves.
	sequence, err := x.acknowledged(ctx)
	if err != nil {
		return err
	}
	byID, unfinished, err := x.readStream(ctx)
	if err != nil {
		return err
	}
	if err := x.addFromStates(ctx, byID, unfinished); err != nil {
		return err
	}
	x.table = newTable(byID)
	x.sequence = sequence
	return nil
}

// acknowledged is the sequence up to which the outbox has handled every state.
func (x *Index) acknowledged(ctx context.Context) (uint64, error) {
	consumer, err := x.bus.Runs.Consumer(ctx, outboxConsumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return consumer.CachedInfo().AckFloor.Stream, nil
}

// readStream gives the runs that have ended, and the ids of the others.
func (x *Index) readStream(ctx context.Context) (ended map[string]*listing, unfinished []string, err error) {
	ended = map[string]*listing{}
	var begun []string
	err = bus.ReadAll(ctx, x.bus.Index, func(message bus.Message) error {
		if len(message.Data) == 0 {
			id, _ := bus.Address(message.Subject)
			begun = append(begun, id)
			return nil
		}
		run := new(pb.Run)
		if err := proto.Unmarshal(message.Data, run); err != nil {
			return err
		}
		ended[run.GetId()] = newListing(run)
		ended[run.GetId()].lacksOrigin = run.GetSource() == nil
		return nil
	})
	unfinished = slices.DeleteFunc(begun, func(id string) bool { return ended[id] != nil })
	return ended, unfinished, err
}

// addFromStates lists runs from their newest states.
func (x *Index) addFromStates(ctx context.Context, byID map[string]*listing, ids []string) error {
	var adding sync.Mutex
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(indexReaders)
	for _, id := range ids {
		readers.Go(func() error {
			state, err := x.bus.Last(ctx, bus.StateSubject(id))
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			if err != nil {
				return err
			}
			run, err := x.runIn(ctx, state)
			if run == nil || err != nil {
				return err
			}
			adding.Lock()
			defer adding.Unlock()
			byID[id] = newListing(run)
			return nil
		})
	}
	return readers.Wait()
}
