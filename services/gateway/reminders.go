package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// The queues of reminders. A reminder that is not due stays queued, so waiting holds nothing in any process.
const (
	expiries = "expiry"
	notices  = "notice"
)

// queueReminders is the outbox for a run that waits or has ended.
func (g *Gateway) queueReminders(ctx context.Context, sequence uint64, run *pb.Run) error {
	var queues []string
	if run.GetApproval().GetExpireTime() != nil {
		queues = append(queues, expiries)
	}
	if g.Webhook.URL != "" && time.Since(run.GetUpdateTime().AsTime()) < webhookPatience {
		queues = append(queues, notices)
	}
	data, _ := proto.Marshal(&pb.Reminder{RunId: run.GetId(), Sequence: sequence})
	for _, name := range queues {
		_, err := g.Bus.JS.Publish(ctx, bus.QueueSubject(name, run.GetTenant()), data, jetstream.WithMsgID(fmt.Sprint(name, sequence)))
		if err != nil {
			return err
		}
	}
	return nil
}

// remind gives handle the run as it stood at each reminder. It says when to be reminded again, or zero for never.
func (g *Gateway) remind(ctx context.Context, name string, handle func(context.Context, *pb.Run) (time.Duration, error)) {
	queue.Declare(ctx, g.Bus.Jobs, name, g.Lease, g.Log, bus.QueueSubject(name, "*"))
	queue.Consume(ctx, g.Bus.Jobs, name, reminderSlots, g.Log, func(ctx context.Context, message queue.Delivery) {
		reminder := new(pb.Reminder)
		again := time.Second
		run, err := g.readReminder(ctx, message.Data(), reminder)
		if err == nil {
			again, err = handle(ctx, run)
		}
		if err != nil && ctx.Err() == nil {
			g.Log.Warn("a reminder failed", "queue", name, "run", reminder.GetRunId(), "error", err, "again_in", again.String())
		}
		if again == 0 || errors.Is(err, bus.ErrNotFound) {
			_ = message.Ack()
		} else {
			_ = message.NakWithDelay(again)
		}
	})
}

// readReminder decodes data into reminder, and gives the run as it stood then.
func (g *Gateway) readReminder(ctx context.Context, data []byte, reminder *pb.Reminder) (*pb.Run, error) {
	if err := proto.Unmarshal(data, reminder); err != nil {
		return nil, err
	}
	state, err := g.Bus.Next(ctx, bus.StateSubject(reminder.GetRunId()), reminder.GetSequence()-1)
	if err != nil {
		return nil, err
	}
	record := new(pb.Record)
	if err := g.Bus.Decode(ctx, state.Data, record); err != nil {
		return nil, err
	}
	return record.GetRun(), nil
}

func (g *Gateway) expire(ctx context.Context, run *pb.Run) (again time.Duration, err error) {
	if left := time.Until(run.GetApproval().GetExpireTime().AsTime()); left > 0 {
		return left, nil
	}
	if _, err := g.apply(ctx, run.GetId(), machine.Expire{}); err != nil {
		return time.Second, err
	}
	return 0, nil
}
