// Package store is all that the gateway keeps in NATS: runs, their index, batches, timers, tokens, sessions and followed repositories.
// It also moves runs along, by queueing the jobs that a stored state names and by applying their results.
// No other part of the gateway knows a subject.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
)

var (
	// ErrNotFound means that there is no such run, or token. It is wrapped when only a blob is missing.
	ErrNotFound = bus.ErrNotFound
	// ErrConflict means that someone else wrote first.
	ErrConflict = bus.ErrConflict
	// ErrIncomplete means that a part of a run was not found. A later read may succeed.
	ErrIncomplete = bus.ErrIncomplete
	// ErrUndecodable means that a stored message is not protobuf. No later read will succeed.
	ErrUndecodable = errors.New("a stored message cannot be decoded")
)

// Options say how a store is used.
type Options struct {
	// Lease is how long a silent process keeps a job or a message. Zero is queue.DefaultLease.
	Lease time.Duration
	// Retention is how long a new run is kept after its end. Zero is for ever.
	Retention time.Duration
	Log       *slog.Logger
}

// A Store is the parts that share one connection. Hand on only the part that is needed.
type Store struct {
	Runs     *Runs
	Index    *Index
	Batches  *Batches
	Timers   *Timers
	Tokens   *Tokens
	Sessions *Sessions
	Catalog  *Catalog
	Forges   *Forges

	bus   *bus.Bus
	lease time.Duration
	log   *slog.Logger
}

// New returns the store on a bus that bus.Create gave.
func New(b *bus.Bus, options Options) *Store {
	lease := cmp.Or(options.Lease, queue.DefaultLease)
	return &Store{
		Runs:     &Runs{bus: b, log: options.Log},
		Index:    newIndex(b, options.Retention),
		Batches:  &Batches{bus: b, lease: lease, log: options.Log, cache: map[string]cachedLog{}},
		Timers:   &Timers{bus: b, lease: lease, log: options.Log},
		Tokens:   &Tokens{bus: b},
		Sessions: &Sessions{bus: b},
		Catalog:  &Catalog{bus: b},
		Forges:   &Forges{bus: b, lease: lease},
		bus:      b,
		lease:    lease,
		log:      options.Log,
	}
}

// DeclareQueues makes the consumer of every service's queue, which workers may not do.
func (s *Store) DeclareQueues(ctx context.Context) {
	for _, name := range bus.Queues {
		queue.Declare(ctx, s.bus.Jobs, name, s.lease, s.log, bus.QueueSubject(name, "*"))
	}
}

// Work does the jobs of one of the gateway's own queues, up to slots at once, until ctx ends.
func (s *Store) Work(ctx context.Context, name string, slots int, handle queue.Handler) {
	pool := queue.Pool{Bus: s.bus, Queue: name, Slots: slots, Handle: handle, Log: s.log}
	pool.Serve(ctx)
}

// decode unwraps a stored state or journal entry.
func decode(ctx context.Context, b *bus.Bus, data []byte, into proto.Message) error {
	return markUndecodable(b.Decode(ctx, data, into))
}

func decodeEntry(ctx context.Context, b *bus.Bus, subject string, data []byte) (*pb.Entry, error) {
	entry, err := b.DecodeEntry(ctx, subject, data)
	return entry, markUndecodable(err)
}

func markUndecodable(readErr error) error {
	if errors.Is(readErr, proto.Error) {
		return fmt.Errorf("%w: %w", ErrUndecodable, readErr)
	}
	return readErr
}
