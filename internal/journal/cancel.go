package journal

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Cancel closes a job's journal, even an empty one, so that no worker can claim or continue it.
// Cancelling twice writes once. It reads only the newest entry, and hands on that one's totals.
//
// It states its expected sequence on the same subject string as workers do. A replicated
// stream compares the writes that are in flight by that string, and would let two others both through.
func Cancel(ctx context.Context, b *bus.Bus, run, job string) error {
	subject, all := bus.JournalSubject(run, job, "cancel"), bus.JournalSubject(run, job, "*")
	for {
		newest, sequence, err := newestEntry(ctx, b, all)
		if err != nil || newest.GetCancel() != nil {
			return err
		}
		entry := &pb.Entry{Time: timestamppb.Now(), Body: &pb.Entry_Cancel{Cancel: &pb.Cancel{}}, Totals: newest.GetTotals()}
		_, err = b.Append(ctx, subject, all, sequence, entry)
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
		// A worker that writes without pause would win every race, so tell it now to stop.
		if err := b.JS.Conn().Publish(bus.Stored(subject), nil); err != nil {
			return err
		}
		if err := bus.Sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
}

// newestEntry gives nil and zero for an empty journal.
func newestEntry(ctx context.Context, b *bus.Bus, filter string) (*pb.Entry, uint64, error) {
	message, err := b.Last(ctx, filter)
	if errors.Is(err, bus.ErrNotFound) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	entry := new(pb.Entry)
	return entry, message.Sequence, b.Decode(ctx, message.Data, entry)
}
