package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// holdTime is how long a source is kept for a run that has not been created yet.
const holdTime = time.Hour

// sweepLater queues a sweep that is due some time after a moment.
func (g *Gateway) sweepLater(ctx context.Context, holder, source string, from time.Time, after time.Duration) error {
	due := from.Add(after)
	data, _ := proto.Marshal(&pb.Sweep{Holder: holder, Source: source, Due: timestamppb.New(due)})
	_, err := g.Bus.JS.Publish(ctx, bus.SweepSubject(fmt.Sprint(after.Milliseconds())), data, jetstream.WithMsgID(fmt.Sprint(holder, due.UnixNano())))
	if time.Until(due) < sweepInterval {
		select {
		case g.sweepSoon <- struct{}{}:
		default:
		}
	}
	return err
}

// hold keeps a source for a run or an upload. The sweep comes first, so that no crash leaves a hold for ever.
func (g *Gateway) hold(ctx context.Context, archive *pb.Blob, holder string) error {
	if err := g.sweepLater(ctx, holder, archive.GetScope(), time.Now(), holdTime); err != nil {
		return err
	}
	return g.Bus.Hold(ctx, archive.GetScope(), holder)
}

const sweepInterval = 30 * time.Second

// sweep removes what is due, until ctx ends. Every step can be repeated, by any gateway.
func (g *Gateway) sweep(ctx context.Context) {
	complain := telemetry.Complaint(g.Log, "cannot remove old runs; trying again")
	for ctx.Err() == nil {
		_ = g.index.with(ctx, g.Bus, func(*index) error { return nil }) // so that no list has far to read
		oldest, err := g.Bus.Oldest(ctx, bus.SweepSubject("*"))
		wait := sweepInterval
		for _, message := range oldest {
			sweep := new(pb.Sweep)
			if err = proto.Unmarshal(message.Data, sweep); err == nil && !time.Now().Before(sweep.GetDue().AsTime()) {
				if err = g.remove(ctx, sweep); err == nil {
					err = g.Bus.Drop(ctx, message)
				}
			}
			if wait = min(wait, time.Until(sweep.GetDue().AsTime())); err != nil {
				break
			}
		}
		if complain(err); err != nil {
			wait = time.Second
		}
		select {
		case <-g.sweepSoon:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// remove goes by the run as it stands, so that no stray sweep can take one that waits.
func (g *Gateway) remove(ctx context.Context, sweep *pb.Sweep) error {
	record, _, err := g.Bus.Record(ctx, sweep.GetHolder())
	switch {
	case errors.Is(err, bus.ErrNotFound): // a fork stores blobs before its first state
		err = g.Bus.RemoveBlobs(ctx, sweep.GetHolder())
	case err == nil && !expired(record.GetRun()):
		return nil
	case err == nil:
		if err = g.Bus.RemoveRun(ctx, sweep.GetHolder()); err == nil {
			defer g.Log.Info("run removed", "run", sweep.GetHolder())
		}
	}
	if err != nil {
		return err
	}
	if sweep.GetSource() == "" {
		return nil
	}
	return g.Bus.Release(ctx, sweep.GetSource(), sweep.GetHolder())
}

func expired(run *pb.Run) bool {
	return run.GetRemoveTime() != nil && !time.Now().Before(run.GetRemoveTime().AsTime())
}
