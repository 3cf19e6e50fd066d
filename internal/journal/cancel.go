package journal

import (
	"context"
	"errors"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Cancel closes a job's journal, even an empty one, so that no worker can claim or continue it.
// Cancelling twice writes once. It reads only the newest entry, and hands on that one's totals.
//
// It states its expected sequence on the same subject string as workers do. A replicated
// stream compares the writes that are in flight by that string, and would let two others both through.
func Cancel(ctx context.Context, b *bus.Bus, job *pb.Job) error {
	for {
		err := appendCancel(ctx, b, job)
		if err != nil && !errors.Is(err, bus.ErrConflict) {
			return err
		}
		// The stream's own word of the entry can be lost with its leader. And after a
		// conflict there is none yet, while a worker that writes without pause would win every race.
		pushErr := b.JS.Conn().Publish(bus.Stored(bus.JournalSubject(job, "cancel")), nil)
		if err == nil || pushErr != nil {
			return pushErr
		}
		if err := bus.Sleep(ctx, conflictWait); err != nil {
			return err
		}
	}
}

func appendCancel(ctx context.Context, b *bus.Bus, job *pb.Job) error {
	all := bus.JournalSubject(job, "*")
	newest, sequence, err := newestEntry(ctx, b, all)
	if err != nil || newest.GetCancel() != nil {
		return err
	}
	entry := &pb.Entry{
		Time:   timestamppb.Now(),
		Job:    label(job),
		Body:   &pb.Entry_Cancel{Cancel: &pb.Cancel{}},
		Totals: newest.GetTotals(),
	}
	_, err = b.Append(ctx, bus.JournalSubject(job, "cancel"), all, sequence, entry)
	return err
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
	entry, err := b.DecodeEntry(ctx, message.Subject, message.Data)
	return entry, message.Sequence, err
}
