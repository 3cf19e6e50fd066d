package batch

import (
	"context"
	"errors"
	"time"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const (
	// minRest is the shortest time between two looks at a batch. A look that is slow is followed by restFactor times its length.
	minRest    = 50 * time.Millisecond
	restFactor = 10
	// pollInterval is the longest, as word of a change can be lost.
	pollInterval = 2 * time.Second
)

// A pace says when to look at a batch again.
type pace int

const (
	onChange pace = iota
	atOnce
	afterPause
	never
)

// follow gives look the batch's state again and again, until it answers never or fails.
func (r Reader) follow(ctx context.Context, id string, look func(*snapshot) (pace, error)) error {
	changes, err := r.Logs.Subscribe(id)
	if err != nil {
		return err
	}
	defer changes.Close()
	var s *snapshot
	for ctx.Err() == nil {
		began := time.Now()
		s, err = r.read(ctx, id, s)
		if err != nil {
			return err
		}
		rest := min(max(minRest, restFactor*time.Since(began)), pollInterval)
		next, err := look(s)
		switch {
		case errors.Is(err, store.ErrConflict): // another gateway was quicker
			_ = bus.Sleep(ctx, rest)
		case err != nil || next == never:
			return err
		case next == afterPause:
			_ = bus.Sleep(ctx, pollInterval)
		case next == onChange:
			_ = bus.Sleep(ctx, rest)
			select {
			case <-changes.Stored:
			case <-time.After(pollInterval - rest):
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}
