package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const (
	firstPark, longestPark = time.Second, 10 * time.Minute
	// parkingLimit is when an outage becomes a person's matter.
	parkingLimit = 24 * time.Hour
)

// park settles how long a job waits: as long again as it has been waiting.
func park(ctx context.Context, work *Work, parked parkError) error {
	var waited time.Duration
	for _, entry := range work.Journal.Entries() {
		if entry.GetReply() != nil {
			waited = 0
		} else if entry.GetRelease().GetParked() {
			waited = max(waited, time.Since(entry.GetTime().AsTime()))
		}
	}
	if waited > parkingLimit {
		return Stop(pb.Cause_CAUSE_OUTAGE, "for a day, %s", parked.reason)
	}
	backoff := min(max(waited, firstPark), longestPark)
	parked.wait = max(parked.wait, backoff)
	work.Journal.Note(ctx, fmt.Sprintf("parked for %s, as %s", parked.wait.Round(time.Second), parked.reason), false)
	return parked
}

type parkError struct {
	wait   time.Duration
	reason string
}

func (e parkError) Error() string { return e.reason }

// Park makes an error that gives the job back for a while, so that it holds no slot and no sandbox.
// The wait is at least the given one, and grows while parking gets the job no further.
func Park(wait time.Duration, reason error) error { return parkError{wait, reason.Error()} }

// Parked reports whether an error was made by Park.
func Parked(err error) bool { return errors.As(err, new(parkError)) }
