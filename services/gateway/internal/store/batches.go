package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
)

const (
	batchConsumer = "batches"
	// batchSlots is how many batches a gateway moves along at once. Each only waits, most of the time.
	batchSlots = 10_000
	// batchCacheTime is how long a log that nobody reads stays in memory.
	batchCacheTime = time.Minute
)

// BatchID is the key of a tenant's batch in the store. No run has such an id.
func BatchID(tenant, name string) string {
	return fmt.Sprintf("batch-%.12x", sha256.Sum256([]byte(tenant+" "+name)))
}

// A submission holds its sources under its id. That starts with its batch's, so a hold leads to the log that decides on it.
const submissionSeparator = "_"

// NewSubmissionID makes the id of a batch's next submission.
func NewSubmissionID(batch string) string { return batch + submissionSeparator + rand.Text() }

// A BatchLog is a batch's entries from its newest submission on. They are shared, and must not be changed.
type BatchLog struct {
	ID      string
	Entries []*storev1.BatchEntry
	// First and Last are the sequences of the submission and of the newest entry. They are zero if there is no such batch.
	First, Last uint64
}

// Submission is the first entry's, or nil.
func (l BatchLog) Submission() *storev1.BatchSubmission {
	if len(l.Entries) == 0 {
		return nil
	}
	return l.Entries[0].GetSubmission()
}

// Newest is the last entry, or nil.
func (l BatchLog) Newest() *storev1.BatchEntry {
	if len(l.Entries) == 0 {
		return nil
	}
	return l.Entries[len(l.Entries)-1]
}

// Batches keeps each batch as a log with compare-and-append.
type Batches struct {
	bus   *bus.Bus
	lease time.Duration
	log   *slog.Logger

	mu    sync.Mutex
	cache map[string]cachedLog
}

type cachedLog struct {
	BatchLog
	readAt time.Time
}

// Load reads what has been added to a batch's log since it was last read.
func (b *Batches) Load(ctx context.Context, id string) (BatchLog, error) {
	submitted, err := b.bus.Last(ctx, bus.BatchSubject(id, bus.BatchSubmission))
	if errors.Is(err, ErrNotFound) {
		return BatchLog{ID: id}, nil
	}
	if err != nil {
		return BatchLog{}, err
	}
	log := b.cached(id)
	if log.First != submitted.Sequence {
		log = BatchLog{ID: id, Last: submitted.Sequence - 1}
	}
	log.Entries = slices.Clip(log.Entries) // another reader may be adding to the same array
	for message, err := range b.bus.Since(ctx, bus.BatchSubject(id, "*"), log.Last) {
		if err != nil {
			return BatchLog{}, err
		}
		entry := new(storev1.BatchEntry)
		if err := b.bus.Decode(ctx, message.Data, entry); err != nil {
			return BatchLog{}, err
		}
		if entry.GetSubmission() != nil {
			log = BatchLog{ID: id, First: message.Sequence}
		}
		log.Entries = append(log.Entries, entry)
		log.Last = message.Sequence
	}
	if log.First == 0 { // it was removed meanwhile
		return BatchLog{ID: id}, nil
	}
	b.remember(log)
	return log, nil
}

func (b *Batches) cached(id string) BatchLog {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cache[id].BatchLog
}

func (b *Batches) remember(log BatchLog) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.cache, func(_ string, c cachedLog) bool { return time.Since(c.readAt) > batchCacheTime })
	b.cache[log.ID] = cachedLog{BatchLog: log, readAt: time.Now()}
}

// Append adds an entry, or fails with ErrConflict if the log has grown since it was read.
func (b *Batches) Append(ctx context.Context, log BatchLog, entry *storev1.BatchEntry) error {
	kind := bus.BatchProgress
	if entry.GetSubmission() != nil {
		kind = bus.BatchSubmission
	}
	entry.Time = timestamppb.Now()
	_, err := b.bus.Append(ctx, bus.BatchSubject(log.ID, kind), bus.BatchSubject(log.ID, "*"), log.Last, entry)
	return err
}

// Newest gives the entry of every batch's newest submission.
func (b *Batches) Newest(ctx context.Context) ([]*storev1.BatchEntry, error) {
	subjects, err := b.bus.Subjects(ctx, b.bus.Runs, bus.BatchSubject("*", bus.BatchSubmission))
	if err != nil {
		return nil, err
	}
	var all []*storev1.BatchEntry
	for _, subject := range subjects {
		id, _ := bus.Address(subject)
		entry, err := b.Submitted(ctx, id)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			all = append(all, entry)
		}
	}
	return all, nil
}

// Submitted gives the entry of a batch's newest submission, or nil.
func (b *Batches) Submitted(ctx context.Context, id string) (*storev1.BatchEntry, error) {
	message, err := b.bus.Last(ctx, bus.BatchSubject(id, bus.BatchSubmission))
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	entry := new(storev1.BatchEntry)
	return entry, b.bus.Decode(ctx, message.Data, entry)
}

// IsCurrent reports whether the holder of a source is the newest submission of a batch.
func (b *Batches) IsCurrent(ctx context.Context, holder string) (bool, error) {
	id, _, isSubmission := strings.Cut(holder, submissionSeparator)
	if !isSubmission {
		return false, nil
	}
	entry, err := b.Submitted(ctx, id)
	return entry.GetSubmission().GetId() == holder, err
}

// RemoveBefore removes a batch's entries below a sequence. It first gives release each submission among them.
func (b *Batches) RemoveBefore(ctx context.Context, id string, end uint64, release func(*storev1.BatchSubmission) error) error {
	for message, err := range b.bus.Since(ctx, bus.BatchSubject(id, bus.BatchSubmission), 0) {
		if err != nil {
			return err
		}
		if message.Sequence >= end {
			break
		}
		entry := new(storev1.BatchEntry)
		if err := b.bus.Decode(ctx, message.Data, entry); err != nil {
			return err
		}
		if err := release(entry.GetSubmission()); err != nil {
			return err
		}
	}
	return b.bus.Runs.Purge(ctx, jetstream.WithPurgeSubject(bus.BatchSubject(id, "*")), jetstream.WithPurgeSequence(end))
}

// A SubmissionHandler sees to the submission at a sequence. It says when to be called again, or zero for never.
type SubmissionHandler func(ctx context.Context, batch string, sequence uint64) (again time.Duration, err error)

// Serve leases each stored submission to one gateway at a time, until ctx ends. So none is lost to a crash or a restore.
func (b *Batches) Serve(ctx context.Context, handle SubmissionHandler) {
	queue.Declare(ctx, b.bus.Runs, batchConsumer, b.lease, b.log, bus.BatchSubject("*", bus.BatchSubmission))
	queue.Consume(ctx, b.bus.Runs, batchConsumer, batchSlots, b.log, func(ctx context.Context, message queue.Delivery) {
		id, _ := bus.Address(message.Subject())
		again, err := handle(ctx, id, message.Sequence)
		switch {
		case ctx.Err() != nil:
			_ = message.Nak()
		case err != nil:
			b.log.Warn("will try again", "consumer", batchConsumer, "batch", id, "error", err)
			_ = message.NakWithDelay(redeliveryWait)
		case again > 0:
			_ = message.NakWithDelay(again)
		default:
			_ = message.Ack()
		}
	})
}

// Subscribe tells when a batch's log or any run's state has changed, until Close.
func (b *Batches) Subscribe(id string) (*Subscription, error) {
	s := newSubscription()
	handlers := map[string]nats.MsgHandler{bus.Stored(bus.BatchSubject(id, "*")): s.onStored, bus.Stored(bus.States): s.onStored}
	return s, s.listen(b.bus, handlers)
}
