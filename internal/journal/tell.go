package journal

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// HandOverSubject is where Tell asks a job's worker to write an entry for it. Nothing on it is stored.
func HandOverSubject(job *pb.Job) string { return bus.Stored(bus.JournalSubject(job, "tell")) }

// Tell puts into a job's journal those of a run's messages that the job does not have yet. Telling twice writes once.
// A journal that is closed takes none: the run's next job finds them in its state.
//
// The worker needs no word of it. Its next append meets the entry, takes it in, and is made again.
func Tell(ctx context.Context, b *bus.Bus, job *pb.Job, messages []*pb.UserMessage) error {
	told := &pb.Told{Messages: after(messages, job.GetKnownMessages())}
	if len(told.GetMessages()) == 0 {
		return nil
	}
	for {
		err := appendTold(ctx, b, job, told.GetMessages())
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
		// A worker that writes without pause would win every race, so it is asked to write this too.
		data, err := proto.Marshal(told)
		if err != nil {
			return err
		}
		if err := b.JS.Conn().Publish(HandOverSubject(job), data); err != nil {
			return err
		}
		if err := bus.Sleep(ctx, conflictWait); err != nil {
			return err
		}
	}
}

// conflictWait is long enough for a write that is in flight to be stored.
const conflictWait = 5 * time.Millisecond

// appendTold states its expected sequence on the same subject string as workers do, for the reason that Cancel gives.
func appendTold(ctx context.Context, b *bus.Bus, job *pb.Job, messages []*pb.UserMessage) error {
	all, subject := bus.JournalSubject(job, "*"), bus.JournalSubject(job, "told")
	// In this order: a message that lands between the two reads makes the append fail, and so is not written twice.
	newest, sequence, err := newestEntry(ctx, b, all)
	if err != nil || closes(newest) {
		return err
	}
	lastTold, _, err := newestEntry(ctx, b, subject)
	if err != nil {
		return err
	}
	missing := after(messages, lastNumber(lastTold.GetTold().GetMessages()))
	if len(missing) == 0 {
		return nil
	}
	entry := toldEntry(missing)
	entry.Time = timestamppb.Now()
	entry.Job = label(job)
	entry.Totals = totalsWithTold(newest.GetTotals(), entry)
	_, err = b.Append(ctx, subject, all, sequence, entry)
	return err
}

// Tell is the worker's way to write what was handed over to it.
func (j *Journal) Tell(ctx context.Context, messages []*pb.UserMessage) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	missing := after(messages, lastNumber(j.messages))
	if len(missing) == 0 || slices.ContainsFunc(j.entries, closes) {
		return nil
	}
	err := j.appendOnce(ctx, toldEntry(missing))
	if errors.Is(err, bus.ErrConflict) { // most likely with these very messages; if not, they are handed over again
		return j.catchUp(ctx)
	}
	return err
}

// Messages are those that people have sent since the job was made, as far as this journal has met them.
func (j *Journal) Messages() []*pb.UserMessage {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.messages)
}

// MessagesRead counts the run's messages that the job's model has replied to.
func (j *Journal) MessagesRead() (count uint32) {
	for _, entry := range j.Entries() {
		count = max(count, entry.GetReply().GetMessagesRead())
	}
	return count
}

func toldEntry(messages []*pb.UserMessage) *pb.Entry {
	return &pb.Entry{Body: &pb.Entry_Told{Told: &pb.Told{Messages: messages}}}
}

// totalsWithTold adds no working time, as the worker's next entry counts from its last. Totals that are unknown stay so.
func totalsWithTold(before *pb.Totals, entry *pb.Entry) *pb.Totals {
	if before == nil {
		return nil
	}
	stored := uint64(proto.Size(entry)) + bus.MessageOverhead
	return &pb.Totals{Usage: before.GetUsage(), StoredBytes: before.GetStoredBytes() + stored}
}

// after gives the messages whose numbers are above a number.
func after(messages []*pb.UserMessage, number uint32) []*pb.UserMessage {
	first := slices.IndexFunc(messages, func(message *pb.UserMessage) bool { return message.GetNumber() > number })
	if first < 0 {
		return nil
	}
	return messages[first:]
}

func lastNumber(messages []*pb.UserMessage) uint32 {
	if len(messages) == 0 {
		return 0
	}
	return messages[len(messages)-1].GetNumber()
}
