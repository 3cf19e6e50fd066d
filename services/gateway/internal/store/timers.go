package store

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// A timer that is due soon is in the queue of its kind, from which one gateway at a time takes it on a lease.
// One that is taken too early is handed back until it is due, so waiting holds nothing in any process.
//
// NATS tracks every message that was handed back, which would be dear for a month of finished runs. So later
// timers lie unread in buckets, one subject for each span of time, and move to their queues just before it begins.
const (
	bucketSpan   = 10 * time.Minute
	bucketPrefix = "at-"
	// advanceInterval is how often a gateway looks for buckets that begin within lookahead.
	advanceInterval = 30 * time.Second
	lookahead       = 2 * advanceInterval

	// timerSlots is how many timers of one kind a gateway fires at once.
	timerSlots = 8
	// timerGrace lets a command that hosts the gateway for a moment finish what is due.
	timerGrace = 2 * time.Second
)

// Timers keeps what is put off until later. They are not in a backup, so each must follow from something that is.
type Timers struct {
	bus   *bus.Bus
	lease time.Duration
	log   *slog.Logger
}

// A FireFunc does the task of a timer that is due. It says how long until the timer is to fire again, or zero for never.
type FireFunc func(context.Context, *workerv1.Timer) (again time.Duration)

// timerKind is the name of the task's field, or empty if this build knows no such task.
func timerKind(timer *workerv1.Timer) string {
	message := timer.ProtoReflect()
	field := message.WhichOneof(message.Descriptor().Oneofs().ByName("task"))
	if field == nil {
		return ""
	}
	return string(field.Name())
}

func timerSubject(kind string) string  { return bus.QueueSubject("timer", kind) }
func timerConsumer(kind string) string { return "timer-" + kind }

func bucketSubject(start time.Time) string {
	return bus.SweepSubject(bucketPrefix + strconv.FormatInt(start.Unix(), 10))
}

// bucketStart is the inverse of bucketSubject.
func bucketStart(subject string) (start time.Time, isBucket bool) {
	digits, hasPrefix := strings.CutPrefix(subject, bus.SweepSubject(bucketPrefix))
	seconds, err := strconv.ParseInt(digits, 10, 64)
	return time.Unix(seconds, 0), hasPrefix && err == nil
}

// Set stores a timer.
func (t *Timers) Set(ctx context.Context, timer *workerv1.Timer) error {
	start := timer.GetDue().AsTime().Truncate(bucketSpan)
	if time.Until(start) > lookahead {
		return t.publish(ctx, bucketSubject(start), timer)
	}
	return t.enqueue(ctx, timer)
}

func (t *Timers) enqueue(ctx context.Context, timer *workerv1.Timer) error {
	return t.publish(ctx, timerSubject(timerKind(timer)), timer)
}

func (t *Timers) publish(ctx context.Context, subject string, timer *workerv1.Timer) error {
	kind := timerKind(timer)
	if kind == "" || timer.GetId() == "" {
		return errors.New("a timer needs an id and a task")
	}
	data, err := proto.Marshal(timer)
	if err != nil {
		return err
	}
	// With the subject in the id, a timer that leaves its bucket is not taken for a copy of itself.
	id := strings.Join([]string{subject, kind, timer.GetId()}, " ")
	_, err = t.bus.JS.Publish(ctx, subject, data, jetstream.WithMsgID(id))
	return err
}

// Serve fires timers until ctx ends, and then for up to timerGrace those that are already due.
// A kind that has no function here is left to other gateways.
func (t *Timers) Serve(ctx context.Context, byKind map[string]FireFunc) {
	finishing, stop := withGrace(ctx, timerGrace)
	defer stop()
	taking, stopTaking := context.WithCancel(finishing)
	var consumers sync.WaitGroup
	received := map[string]*highWaterMark{}
	for kind, fire := range byKind {
		newest := new(highWaterMark)
		received[kind] = newest
		consumers.Go(func() {
			queue.Declare(taking, t.bus.Jobs, timerConsumer(kind), t.lease, t.log, timerSubject(kind))
			queue.Consume(taking, t.bus.Jobs, timerConsumer(kind), timerSlots, t.log, func(_ context.Context, message queue.Delivery) {
				newest.raise(message.Sequence)
				t.deliver(finishing, message, fire)
			})
		})
	}
	t.keepAdvancing(finishing, ctx.Done())
	for kind := range byKind {
		t.drain(finishing, kind, received[kind])
	}
	stopTaking()
	consumers.Wait()
}

func (t *Timers) deliver(ctx context.Context, message queue.Delivery, fire FireFunc) {
	timer, err := decodeTimer(message.Data())
	if err != nil {
		t.logDropped(message.Subject(), err)
		_ = message.Ack()
		return
	}
	wait := time.Until(timer.GetDue().AsTime())
	if wait <= 0 {
		wait = fire(ctx, timer)
	}
	if wait > 0 {
		_ = message.NakWithDelay(wait)
		return
	}
	_ = message.Ack()
}

// errUnknownTask marks a timer that a later release has set.
var errUnknownTask = errors.New("this build does not know its task")

func decodeTimer(data []byte) (*workerv1.Timer, error) {
	timer := new(workerv1.Timer)
	if err := proto.Unmarshal(data, timer); err != nil {
		return nil, err
	}
	hasID, hasTask := timer.GetId() != "", timerKind(timer) != ""
	hasUnknownField := len(timer.ProtoReflect().GetUnknown()) > 0
	switch {
	case hasID && !hasTask && hasUnknownField:
		return nil, errUnknownTask
	case !hasID || !hasTask:
		return nil, errors.New("it lacks an id or a task")
	}
	return timer, nil
}

func (t *Timers) logDropped(subject string, err error) {
	t.log.Error("a timer cannot be decoded, and is dropped", "subject", subject, "error", err)
}

// keepAdvancing moves timers to their queues, at least once, and until done is closed.
func (t *Timers) keepAdvancing(ctx context.Context, done <-chan struct{}) {
	complain := telemetry.Complaint(t.log, "cannot move the timers that are due; trying again")
	for {
		err := t.advance(ctx, time.Now().Add(lookahead))
		complain(err)
		wait := advanceInterval
		if err != nil {
			wait = redeliveryWait
		}
		select {
		case <-time.After(wait):
		case <-done:
			return
		}
	}
}

// advance queues every timer that may be due by the horizon. Any number of gateways may do so at once.
func (t *Timers) advance(ctx context.Context, horizon time.Time) error {
	subjects, err := t.bus.Subjects(ctx, t.bus.Jobs, bus.SweepSubject("*"))
	if err != nil {
		return err
	}
	var errs []error
	for _, subject := range subjects {
		start, isBucket := bucketStart(subject)
		switch {
		case !isBucket:
			errs = append(errs, t.move(ctx, subject, horizon, decodeOldSweep))
		case !start.After(horizon):
			errs = append(errs, t.move(ctx, subject, start.Add(bucketSpan), decodeTimer))
		}
	}
	errs = append(errs, t.moveOldReminders(ctx, horizon))
	return errors.Join(errs...)
}

// move queues the timers that match a filter, oldest first, and stops at one that is due after until.
func (t *Timers) move(ctx context.Context, filter string, until time.Time, decode func([]byte) (*workerv1.Timer, error)) error {
	from := uint64(1)
	for {
		message, err := t.bus.Jobs.GetMsg(ctx, from, jetstream.WithGetMsgSubject(filter))
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		timer, err := decode(message.Data)
		switch {
		case errors.Is(err, errUnknownTask): // a gateway that knows it will move it
			from = message.Sequence + 1
			continue
		case err != nil:
			t.logDropped(message.Subject, err)
		case timer.GetDue().AsTime().After(until):
			return nil
		default:
			// Queue first: a crash here makes a copy, and loses nothing.
			if err := t.enqueue(ctx, timer); err != nil {
				return err
			}
		}
		if err := t.bus.Drop(ctx, message.Sequence); err != nil {
			return err
		}
	}
}
