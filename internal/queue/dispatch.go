package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// A Dispatcher queues jobs so that tenants take turns. A tenant has one job waiting in a queue,
// and the rest in a backlog, from which the next joins the queue's end when a worker has taken that one.
type Dispatcher struct {
	bus  *bus.Bus
	mu   sync.Mutex
	poke chan struct{}
}

// NewDispatcher returns one. Serve must run while it is in use.
func NewDispatcher(b *bus.Bus) *Dispatcher { return &Dispatcher{bus: b, poke: make(chan struct{}, 1)} }

// Publish queues a job. Publishing it again is harmless.
func (d *Dispatcher) Publish(ctx context.Context, run *pb.Run, job *pb.Job) error {
	// The worker reads the rest of the job from the run's state.
	queued := &pb.Job{RunId: job.GetRunId(), Id: job.GetId(), Number: job.GetNumber(), RunCreateTime: run.GetCreateTime()}
	data, err := proto.Marshal(queued)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	queue, tenant := bus.QueueOf(job.GetKind()), run.GetTenant()
	waits := true
	_, err = d.bus.Jobs.GetLastMsgForSubject(ctx, bus.BacklogSubject(queue, tenant))
	if errors.Is(err, bus.ErrNotFound) {
		waits, err = d.waits(ctx, queue, tenant)
	}
	if err != nil {
		return err
	}
	if !waits {
		return d.send(ctx, bus.QueueSubject(queue, tenant), data)
	}
	err = d.send(ctx, bus.BacklogSubject(queue, tenant), data)
	select {
	case d.poke <- struct{}{}:
	default:
	}
	return err
}

func (d *Dispatcher) send(ctx context.Context, subject string, data []byte) error {
	digest := sha256.Sum256(append([]byte(subject), data...))
	_, err := d.bus.JS.Publish(ctx, subject, data, jetstream.WithMsgID(fmt.Sprintf("%.12x", digest)))
	return err
}

// waits reports whether a tenant has a job in a queue that no worker has taken yet.
func (d *Dispatcher) waits(ctx context.Context, queue, tenant string) (bool, error) {
	last, err := d.bus.Jobs.GetLastMsgForSubject(ctx, bus.QueueSubject(queue, tenant))
	if errors.Is(err, bus.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	consumer, err := d.bus.Jobs.Consumer(ctx, queue)
	if err != nil {
		return false, err
	}
	return last.Sequence > consumer.CachedInfo().Delivered.Stream, nil
}

// Serve moves jobs from the backlogs to the queues until ctx ends.
func (d *Dispatcher) Serve(ctx context.Context, log *slog.Logger) {
	const soon, blocked, idle = time.Millisecond, 200 * time.Millisecond, 2 * time.Second
	complain := telemetry.Complaint(log, "cannot move the backlog; trying again")
	wait := soon
	for ctx.Err() == nil {
		oldest, err := d.bus.Oldest(ctx, bus.BacklogSubject("*", "*"))
		wait = min(2*wait, blocked)
		if len(oldest) == 0 {
			wait = idle // only a gateway that has died leaves a backlog of which this one has not heard
		}
		for _, job := range oldest {
			moved, failure := d.admit(ctx, job)
			err = cmp.Or(err, failure)
			if moved {
				wait = soon
			}
		}
		complain(err)
		select {
		case <-d.poke:
			wait = soon
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// admit moves a job from its backlog to its queue, if it is its tenant's turn.
func (d *Dispatcher) admit(ctx context.Context, job bus.Message) (moved bool, err error) {
	tokens := strings.Split(job.Subject, ".")
	queue, tenant := tokens[2], tokens[3]
	waits, err := d.waits(ctx, queue, tenant)
	if waits || err != nil {
		return false, err
	}
	// Queue first: a crash here makes a copy, and loses nothing.
	if err := d.send(ctx, bus.QueueSubject(queue, tenant), job.Data); err != nil {
		return false, err
	}
	return true, d.bus.Drop(ctx, job.Sequence)
}

// Depth counts a queue's jobs: all that have not finished, and those of them that no worker has taken yet.
func Depth(ctx context.Context, b *bus.Bus, queue string) (all, waiting uint64, err error) {
	backlog, err := b.Count(ctx, b.Jobs, bus.BacklogSubject(queue, "*"))
	if err != nil {
		return 0, 0, err
	}
	consumer, err := b.Jobs.Consumer(ctx, queue)
	if err != nil {
		return 0, 0, err
	}
	waiting = backlog + consumer.CachedInfo().NumPending
	return waiting + uint64(consumer.CachedInfo().NumAckPending), waiting, nil
}
