package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

var (
	// ErrConflict means that someone else appended first.
	ErrConflict = errors.New("another writer appended first")
	// ErrNotFound means that no message matches.
	ErrNotFound = jetstream.ErrMsgNotFound
	// ErrIncomplete means that a run is there, but a blob that holds a part of one of its messages was not found.
	// A NATS leader that has been replaced can answer so, and a later read then succeeds.
	ErrIncomplete = errors.New("a part of a stored message is missing")
	// ErrNewerFormat means that a later release wrote the data.
	ErrNewerFormat = errors.New("the data was written by a newer Greenlight; upgrade this one")
)

// A Message is a stored message, still encoded.
type Message struct {
	Subject  string
	Sequence uint64
	Data     []byte
}

// Append stores m under subject if the newest message that matches log has the
// sequence last (zero for none). It returns the new sequence, or ErrConflict.
func (b *Bus) Append(ctx context.Context, subject, log string, last uint64, m proto.Message) (uint64, error) {
	id := rand.Text()
	run, _ := Address(subject)
	data, err := b.encode(ctx, run, id, m)
	if err != nil {
		return 0, err
	}
	sequence, retried, err := b.publish(ctx, subject, data, jetstream.WithExpectLastSequenceForSubject(last, log))
	if !errors.Is(err, ErrConflict) || !retried {
		return sequence, err
	}
	// An earlier try may have landed with its reply lost. If so, it follows last.
	stream := b.Runs
	switch {
	case strings.HasPrefix(subject, TokenSubject("")):
		stream = b.Tokens
	case strings.HasPrefix(subject, SessionSubject("")):
		stream = b.Sessions
	}
	following, err := next(ctx, stream, log, last)
	if errors.Is(err, ErrNotFound) {
		return 0, ErrConflict
	}
	if err != nil {
		return 0, err
	}
	var envelope pb.Envelope
	if proto.Unmarshal(following.Data, &envelope) != nil || envelope.GetId() != id {
		return 0, ErrConflict
	}
	return following.Sequence, nil
}

// Last reads the newest message that matches filter, from the leader.
func (b *Bus) Last(ctx context.Context, filter string) (Message, error) {
	return message(b.Runs.GetLastMsgForSubject(ctx, filter))
}

// Next reads the first message after a sequence that matches filter.
func (b *Bus) Next(ctx context.Context, filter string, after uint64) (Message, error) {
	return next(ctx, b.Runs, filter, after)
}

// Since yields those after a sequence that match filter, until there is no more or a read fails.
func (b *Bus) Since(ctx context.Context, filter string, after uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		m, err := b.Next(ctx, filter, after)
		for !errors.Is(err, ErrNotFound) {
			if !yield(m, err) || err != nil {
				return
			}
			m, err = b.Next(ctx, filter, m.Sequence)
		}
	}
}

func next(ctx context.Context, stream jetstream.Stream, filter string, after uint64) (Message, error) {
	return message(stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(filter)))
}

func message(raw *jetstream.RawStreamMsg, err error) (Message, error) {
	if err != nil {
		return Message{}, err
	}
	return Message{Subject: raw.Subject, Sequence: raw.Sequence, Data: raw.Data}, nil
}

// Record reads a run's state and the sequence to append after.
func (b *Bus) Record(ctx context.Context, run string) (*pb.Record, uint64, error) {
	last, err := b.Last(ctx, StateSubject(run))
	if err != nil {
		return nil, 0, err
	}
	record := new(pb.Record)
	return record, last.Sequence, b.Decode(ctx, last.Data, record)
}

// RemoveRun removes all that a run has stored of its own. Its state goes after all that is found through it,
// so whoever finds the state can begin again. Its blobs go last, as the state cannot be read without them.
func (b *Bus) RemoveRun(ctx context.Context, run string) error {
	if err := b.Runs.Purge(ctx, jetstream.WithPurgeSubject("greenlight.run."+run+".*.>")); err != nil {
		return err
	}
	if err := b.Index.Purge(ctx, jetstream.WithPurgeSubject(IndexSubject(run, "*"))); err != nil {
		return err
	}
	if err := b.Runs.Purge(ctx, jetstream.WithPurgeSubject(StateSubject(run))); err != nil {
		return err
	}
	return b.RemoveBlobs(ctx, run)
}
