package store

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/greenlight/greenlight/internal/bus"
)

// Restore fills an empty store from a backup, and returns how many runs that held. Nothing may serve meanwhile.
// A backup has no timers, so it gives checkHoldLater each hold on a source.
func (s *Store) Restore(
	ctx context.Context,
	backup io.ReadSeeker,
	checkHoldLater func(ctx context.Context, scope, holder string) error,
) (int, error) {
	return s.bus.Backups().Restore(ctx, backup, func() error {
		if err := s.Runs.renewRetention(ctx); err != nil {
			return err
		}
		holders, err := s.bus.Holders(ctx)
		if err != nil {
			return err
		}
		for scope := range holders {
			for _, holder := range holders[scope] {
				if err := checkHoldLater(ctx, scope, holder); err != nil {
					return err
				}
			}
			if len(holders[scope]) == 0 {
				if err := s.Runs.removeIfStray(ctx, scope); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// renewRetention starts each finished run's time anew, or those that were restored to be read would go at once.
func (r *Runs) renewRetention(ctx context.Context) error {
	subjects, err := r.bus.Subjects(ctx, r.bus.Runs, bus.States)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		id, _ := bus.Address(subject)
		record, sequence, err := r.Load(ctx, id)
		switch {
		case errors.Is(err, ErrIncomplete): // it was being removed
			err = r.Remove(ctx, id)
		case err == nil && record.GetRun().GetRemoveTime() != nil:
			record.Run.RemoveTime = timestamppb.New(time.Now().Add(record.GetRetention().AsDuration()))
			err = r.append(ctx, record, sequence)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeIfStray removes the blobs of a run that began while the backup was made, and so has no state in it.
func (r *Runs) removeIfStray(ctx context.Context, scope string) error {
	if strings.HasPrefix(scope, "source-") {
		return nil
	}
	err := r.Exists(ctx, scope)
	if errors.Is(err, ErrNotFound) {
		return r.Remove(ctx, scope)
	}
	return err
}
