package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Stored formats 1 and 2 had two kinds of message in place of timers. Sweeps lie under one subject for each length of wait,
// and so in the order in which they are due; they stay there until then. Reminders lie in two queues, and are moved at once.

func decodeOldSweep(data []byte) (*workerv1.Timer, error) {
	sweep := new(pb.Sweep)
	if err := proto.Unmarshal(data, sweep); err != nil {
		return nil, err
	}
	if sweep.GetHolder() == "" {
		return nil, errors.New("it names no run or upload")
	}
	return &workerv1.Timer{
		Id:   fmt.Sprintf("%s-%d", sweep.GetHolder(), sweep.GetDue().AsTime().UnixNano()),
		Due:  sweep.GetDue(),
		Task: &workerv1.Timer_Removal{Removal: &workerv1.Removal{Holder: sweep.GetHolder(), Source: sweep.GetSource()}},
	}, nil
}

// The queues of reminders. Each had a consumer of the same name.
const (
	oldExpiries = "expiry"
	oldNotices  = "notice"
)

func (t *Timers) moveOldReminders(ctx context.Context, horizon time.Time) error {
	for _, name := range []string{oldExpiries, oldNotices} {
		decodeReminder := func(data []byte) (*workerv1.Timer, error) { return decodeOldReminder(name, data) }
		if err := t.move(ctx, bus.QueueSubject(name, "*"), horizon, decodeReminder); err != nil {
			return err
		}
		err := t.bus.Jobs.DeleteConsumer(ctx, name)
		if err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
	}
	return nil
}

// decodeOldReminder gives a timer that is due at once, as a reminder has no time. An expiry finds its own in the run.
func decodeOldReminder(queueName string, data []byte) (*workerv1.Timer, error) {
	reminder := new(pb.Reminder)
	if err := proto.Unmarshal(data, reminder); err != nil {
		return nil, err
	}
	id, sequence := reminder.GetRunId(), reminder.GetSequence()
	if id == "" {
		return nil, errors.New("it names no run")
	}
	timer := &workerv1.Timer{Id: fmt.Sprintf("%s-%d", id, sequence)}
	if queueName == oldExpiries {
		timer.Task = &workerv1.Timer_Expiry{Expiry: &workerv1.Expiry{RunId: id}}
	} else {
		timer.Task = &workerv1.Timer_Notice{Notice: &workerv1.Notice{RunId: id, Sequence: sequence}}
	}
	return timer, nil
}
