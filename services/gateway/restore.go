package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/greenlight/greenlight/internal/bus"
)

// Restore fills an empty store from a backup, and returns how many runs that held. Serve must not run meanwhile.
func (g *Gateway) Restore(ctx context.Context, backup io.ReadSeeker) (int, error) {
	return g.Bus.Restore(ctx, backup, func() error {
		renewErr := g.renewRetention(ctx)
		sweepErr := g.sweepStrays(ctx)
		return cmp.Or(renewErr, sweepErr)
	})
}

// renewRetention starts each finished run's time anew, or those that were restored to be read would go at once.
func (g *Gateway) renewRetention(ctx context.Context) error {
	states, err := g.Bus.Subjects(ctx, g.Bus.Runs, bus.States)
	for _, subject := range states {
		id, _ := bus.Address(subject)
		record, sequence, err := g.Bus.Record(ctx, id)
		switch {
		case errors.Is(err, bus.ErrIncomplete): // it was being removed
			err = g.Bus.RemoveRun(ctx, id)
		case err == nil && record.GetRun().GetRemoveTime() != nil:
			record.Run.RemoveTime = timestamppb.New(time.Now().Add(record.GetRetention().AsDuration()))
			err = g.store(ctx, record, sequence)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// sweepStrays sees to what no run in the backup names: uploads, and the blobs of runs that began while it was made.
func (g *Gateway) sweepStrays(ctx context.Context) error {
	scopes, err := g.Bus.Holders(ctx)
	for scope, holders := range scopes {
		for _, holder := range holders {
			err = cmp.Or(err, g.sweepLater(ctx, holder, scope, time.Now(), holdTime))
		}
		_, stateErr := g.Bus.Last(ctx, bus.StateSubject(scope))
		if len(holders) == 0 && !strings.HasPrefix(scope, "source-") && errors.Is(stateErr, bus.ErrNotFound) {
			err = cmp.Or(err, g.Bus.RemoveRun(ctx, scope))
		}
	}
	return err
}
