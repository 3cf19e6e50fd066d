package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const (
	// A publish is tried publishTries times, with a wait that starts at firstPublishWait and doubles.
	publishTries     = 6
	firstPublishWait = 100 * time.Millisecond
	// readBatch is how many messages ReadAll fetches at once.
	readBatch = 2000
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

// publish sends data until the server answers, riding out a change of leader.
func (b *Bus) publish(
	ctx context.Context,
	subject string,
	data []byte,
	opts ...jetstream.PublishOpt,
) (sequence uint64, retried bool, err error) {
	for try := range publishTries {
		var ack *jetstream.PubAck
		ack, err = b.JS.Publish(ctx, subject, data, opts...)
		if err == nil {
			return ack.Sequence, try > 0, nil
		}
		if isWrongSequence(err) {
			return 0, try > 0, ErrConflict
		}
		if errors.Is(err, nats.ErrConnectionClosed) {
			return 0, try > 0, err
		}
		if Sleep(ctx, firstPublishWait<<try) != nil {
			return 0, try > 0, err
		}
	}
	return 0, true, fmt.Errorf("store in NATS: %w", err)
}

// isWrongSequence reports whether NATS refused a message because another is newer than the one that it expected.
func isWrongSequence(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return false
	}
	return refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant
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

// ReadAll gives each the messages of a stream, in order, far faster than one request for each.
func (b *Bus) ReadAll(ctx context.Context, stream jetstream.Stream, each func(Message) error) error {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		AckPolicy:         jetstream.AckNonePolicy,
		Replicas:          1,
		MemoryStorage:     true,
		InactiveThreshold: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	left := consumer.CachedInfo().NumPending
	var got uint64
	for left > 0 && ctx.Err() == nil {
		batch, err := consumer.FetchNoWait(readBatch)
		if err != nil {
			return err
		}
		before := got
		for m := range batch.Messages() {
			about, err := m.Metadata()
			got++
			if err != nil || about.Sequence.Consumer != got {
				return cmp.Or(err, errors.New("a message from NATS was lost on the way"))
			}
			if err := each(Message{Subject: m.Subject(), Sequence: about.Sequence.Stream, Data: m.Data()}); err != nil {
				return err
			}
			left = about.NumPending
		}
		if batch.Error() != nil || got == before {
			return cmp.Or(batch.Error(), errors.New("the stream changed while it was read"))
		}
	}
	return ctx.Err()
}
