package gateway

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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
	subject := bus.SweepSubject(fmt.Sprint(after.Milliseconds()))
	_, err := g.Bus.JS.Publish(ctx, subject, data, jetstream.WithMsgID(fmt.Sprint(holder, due.UnixNano())))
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

const (
	sweepInterval = 30 * time.Second
	// sweepGrace lets a command that hosts the gateway for a moment finish removing what is due.
	sweepGrace = 2 * time.Second
)

// sweep removes what is due, until ctx ends. Every step can be repeated, by any gateway.
func (g *Gateway) sweep(ctx context.Context) {
	complain := telemetry.Complaint(g.Log, "cannot remove old runs; trying again")
	finishing, stop := withGrace(ctx, sweepGrace)
	defer stop()
	for {
		wait, err := g.removeDue(finishing)
		// Another gateway may have removed a source of which this one has a copy.
		err = errors.Join(err, g.Sources.Prune(finishing))
		removeStaleTemps(os.TempDir())
		complain(err)
		if err != nil {
			wait = time.Second
		}
		_ = g.index.with(ctx, g.Bus, func(*index) error { return nil }) // so that no list has far to read
		select {
		case <-g.sweepSoon:
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// removeDue carries out all the sweeps that are due, and says how long to wait for the next.
func (g *Gateway) removeDue(ctx context.Context) (wait time.Duration, err error) {
	for wait <= 0 && err == nil {
		var oldest []bus.Message
		oldest, err = g.Bus.Oldest(ctx, bus.SweepSubject("*"))
		wait = sweepInterval
		for _, message := range oldest {
			left, failure := g.removeIfDue(ctx, message)
			wait = min(wait, left)
			err = errors.Join(err, failure)
		}
	}
	return wait, err
}

// removeIfDue gives the time until a sweep is due, which is zero if it was.
func (g *Gateway) removeIfDue(ctx context.Context, message bus.Message) (time.Duration, error) {
	sweep := new(pb.Sweep)
	if err := proto.Unmarshal(message.Data, sweep); err != nil {
		return 0, err
	}
	if left := time.Until(sweep.GetDue().AsTime()); left > 0 {
		return left, nil
	}
	if err := g.remove(ctx, sweep); err != nil {
		return 0, err
	}
	return 0, g.Bus.Drop(ctx, message)
}

// remove goes by the run as it stands, so that no stray sweep can take one that waits.
func (g *Gateway) remove(ctx context.Context, sweep *pb.Sweep) error {
	record, _, err := g.Bus.Record(ctx, sweep.GetHolder())
	run := record.GetRun()
	switch {
	case errors.Is(err, bus.ErrNotFound): // a fork stores blobs before its first state
		err = g.Bus.RemoveBlobs(ctx, sweep.GetHolder())
	case errors.Is(err, bus.ErrIncomplete): // nothing shows that its time is up, and it must not hold up the others
		g.Log.Warn("a run cannot be read, and is kept for now", "run", sweep.GetHolder(), "error", err)
		return g.sweepLater(ctx, sweep.GetHolder(), sweep.GetSource(), time.Now(), holdTime)
	case err != nil:
		return err
	case expired(run):
		err = g.Bus.RemoveRun(ctx, sweep.GetHolder())
		if err == nil {
			defer g.Log.Info("run removed", "run", sweep.GetHolder())
		}
	case run.GetSource().GetArchive().GetScope() == sweep.GetSource():
		return nil
	default: // the hold is from an earlier try at creating the run, which had another source
	}
	if err != nil || sweep.GetSource() == "" {
		return err
	}
	return g.Bus.Release(ctx, sweep.GetSource(), sweep.GetHolder())
}

// staleTime is far longer than any job or call of a gateway keeps a temporary file.
const staleTime = 6 * time.Hour

// removeStaleTemps removes the copies of code that a gateway which was killed has left in a temporary folder.
func removeStaleTemps(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !gatewayTemp.MatchString(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > staleTime {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // it may be another user's
		}
	}
}

var gatewayTemp = regexp.MustCompile(`^greenlight-(upload|clone|source|commit)-\d+$`)

func expired(run *pb.Run) bool {
	return run.GetRemoveTime() != nil && !time.Now().Before(run.GetRemoveTime().AsTime())
}
