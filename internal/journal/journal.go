// Package journal keeps the append-only record of one job. It is the job's
// lock, its checkpoint, its live feed and its bill.
package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// ErrFenced means that the job was cancelled or claimed by another worker.
var ErrFenced = errors.New("the job was cancelled or taken over")

// A Journal is one reader's or writer's hold on a job's entries. It is safe for concurrent use.
type Journal struct {
	bus *bus.Bus
	job *pb.Job

	mu      sync.Mutex
	last    uint64
	entries []*pb.Entry
	size    int
	// messages are kept apart from the entries, which tell what workers did.
	messages []*pb.UserMessage
	// totals are those of all the entries. The message is replaced, and never changed.
	totals *pb.Totals
}

// Read loads a job's journal, which may be empty.
func Read(ctx context.Context, b *bus.Bus, job *pb.Job) (*Journal, error) {
	j := &Journal{bus: b, job: job}
	unreadable := func(err error) error { return fmt.Errorf("read the journal of job %s: %w", job.GetId(), err) }
	for message, err := range b.Since(ctx, j.subject("*"), 0) {
		if err != nil {
			return nil, unreadable(err)
		}
		entry, err := b.DecodeEntry(ctx, message.Subject, message.Data)
		if err != nil {
			return nil, unreadable(err)
		}
		j.add(message.Sequence, entry)
	}
	return j, nil
}

// Earlier loads the conversation that a record's job carries on: what a fork took over, and the entries of the jobs that it resumes.
func Earlier(ctx context.Context, b *bus.Bus, record *pb.Record) (entries []*pb.Entry, err error) {
	job := record.GetJob()
	if job.GetKind() == pb.JobKind_JOB_KIND_EXECUTE && runs.Inherits(record) {
		entries, err = b.Inherited(ctx, record)
		if err != nil {
			return nil, err
		}
	}
	for _, id := range job.GetResumes() {
		resumed, err := Read(ctx, b, &pb.Job{RunId: job.GetRunId(), Id: id, Kind: job.GetKind()})
		if err != nil {
			return nil, err
		}
		entries = append(entries, resumed.entries...)
	}
	return entries, nil
}

func (j *Journal) add(sequence uint64, entry *pb.Entry) {
	j.totals = j.totalsWith(entry)
	j.size += proto.Size(entry)
	j.last = sequence
	if entry.GetTold() != nil {
		j.messages = append(j.messages, entry.GetTold().GetMessages()...)
	} else {
		j.entries = append(j.entries, entry)
	}
}

// Size is the bytes of its entries.
func (j *Journal) Size() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.size
}

func (j *Journal) subject(kind string) string { return bus.JournalSubject(j.job, kind) }

// Entries returns what was read and what has been appended since, but for Messages.
func (j *Journal) Entries() []*pb.Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.entries)
}

// Append stamps and stores an entry. It fails with ErrFenced if anyone else has
// written anything but messages since this journal was read.
func (j *Journal) Append(ctx context.Context, entry *pb.Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	// To give up after a conflict would lose the entry, which may be a reply that is paid for.
	ctx = context.WithoutCancel(ctx)
	for wait := conflictWait; wait < longestConflictWait; {
		err := j.appendOnce(ctx, entry)
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
		before := j.last
		err = j.catchUp(ctx)
		if errors.Is(err, ErrFenced) {
			return err
		}
		if j.last == before { // the other write is still in flight, or NATS is changing its leader
			time.Sleep(wait)
			wait *= 2
		}
	}
	return ErrFenced // no other entry has appeared, so the run has been removed
}

// longestConflictWait ends the waits for another's write, which double and add up to about as much.
const longestConflictWait = 2 * time.Second

// appendOnce fails with bus.ErrConflict if anyone else has written.
func (j *Journal) appendOnce(ctx context.Context, entry *pb.Entry) error {
	entry.Time = timestamppb.Now()
	entry.Job = label(j.job)
	entry.Totals = nil // it may have come from another journal
	entry.Totals = j.totalsWith(entry)
	// Abandoning a write would leave last in doubt, and fence this writer off from itself.
	sequence, err := j.bus.Append(context.WithoutCancel(ctx), j.subject(kind(entry)), j.subject("*"), j.last, entry)
	if err != nil {
		return err
	}
	j.add(sequence, entry)
	return nil
}

// Check takes in new messages, and fails with ErrFenced if anyone else has written anything else.
func (j *Journal) Check(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.catchUp(ctx)
}

func (j *Journal) catchUp(ctx context.Context) error {
	for message, err := range j.bus.Since(ctx, j.subject("*"), j.last) {
		if err != nil {
			return err
		}
		if message.Subject != j.subject("told") {
			return ErrFenced
		}
		entry, err := j.bus.DecodeEntry(ctx, message.Subject, message.Data)
		if err != nil {
			return err
		}
		j.add(message.Sequence, entry)
	}
	return nil
}

// Note tells watchers what the worker is doing. A transient note is replaced by the next. A nil journal drops it.
func (j *Journal) Note(ctx context.Context, text string, transient bool) {
	if j == nil {
		return
	}
	note := &pb.Note{Text: strings.ToValidUTF8(text, "?"), Transient: transient}
	// A note is not worth failing for; whatever stopped it stops the next entry too.
	_ = j.Append(ctx, &pb.Entry{Body: &pb.Entry_Note{Note: note}})
}

// Closed reports whether the job has a result or was cancelled.
func (j *Journal) Closed() bool {
	return slices.ContainsFunc(j.Entries(), closes)
}

func closes(entry *pb.Entry) bool { return entry.GetResult() != nil || entry.GetCancel() != nil }

// kind is the name of the entry's body, such as "reply". It ends the subject,
// so that consumers can ask for results alone.
func kind(entry *pb.Entry) string {
	m := entry.ProtoReflect()
	return string(m.WhichOneof(m.Descriptor().Oneofs().ByName("body")).Name())
}

// label is what an entry says of its job. The ids are in its subject.
func label(job *pb.Job) *pb.Job {
	return &pb.Job{Kind: job.GetKind(), Number: job.GetNumber(), Attempt: job.GetAttempt()}
}
