package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Client makes the requests that are the same for every stream.
type Client struct{ JS jetstream.JetStream }

const (
	// A publish is tried publishTries times, with a wait that starts at firstPublishWait and doubles.
	publishTries     = 6
	firstPublishWait = 100 * time.Millisecond
	// readBatch is how many messages ReadAll fetches at once.
	readBatch = 2000
)

// publish sends data until the server answers, riding out a change of leader.
func (c *Client) publish(
	ctx context.Context,
	subject string,
	data []byte,
	opts ...jetstream.PublishOpt,
) (sequence uint64, retried bool, err error) {
	for try := range publishTries {
		var ack *jetstream.PubAck
		ack, err = c.JS.Publish(ctx, subject, data, opts...)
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

// Subjects lists, sorted, those of a stream that hold a message and match filter.
func (c *Client) Subjects(ctx context.Context, stream jetstream.Stream, filter string) ([]string, error) {
	counts, err := c.counts(ctx, stream, filter)
	return slices.Sorted(maps.Keys(counts)), err
}

// Count is how many of a stream's messages match filter.
func (c *Client) Count(ctx context.Context, stream jetstream.Stream, filter string) (total uint64, err error) {
	counts, err := c.counts(ctx, stream, filter)
	for _, n := range counts {
		total += n
	}
	return total, err
}

func (c *Client) counts(ctx context.Context, stream jetstream.Stream, filter string) (map[string]uint64, error) {
	own, err := c.reopen(ctx, stream)
	if err != nil {
		return nil, err
	}
	info, err := own.Info(ctx, jetstream.WithSubjectFilter(filter))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

// End is the sequence of the newest message that a stream has had.
func (c *Client) End(ctx context.Context, stream jetstream.Stream) (uint64, error) {
	own, err := c.reopen(ctx, stream)
	if err != nil {
		return 0, err
	}
	return own.CachedInfo().State.LastSeq, nil
}

// reopen gives a fresh handle, as Info writes to the one that it is called on.
func (c *Client) reopen(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	return c.JS.Stream(ctx, stream.CachedInfo().Config.Name)
}

// ReadAll gives each the messages of a stream, in order, far faster than one request for each.
func ReadAll(ctx context.Context, stream jetstream.Stream, each func(Message) error) error {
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
			metadata, err := m.Metadata()
			got++
			if err != nil || metadata.Sequence.Consumer != got {
				return cmp.Or(err, errors.New("a message from NATS was lost on the way"))
			}
			if err := each(Message{Subject: m.Subject(), Sequence: metadata.Sequence.Stream, Data: m.Data()}); err != nil {
				return err
			}
			left = metadata.NumPending
		}
		if batch.Error() != nil || got == before {
			return cmp.Or(batch.Error(), errors.New("the stream changed while it was read"))
		}
	}
	return ctx.Err()
}

// putOnce stores a message, unless its subject has one already.
func (c *Client) putOnce(ctx context.Context, stream jetstream.Stream, subject string, data []byte) error {
	for {
		_, _, err := c.publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0))
		if !errors.Is(err, ErrConflict) {
			return err
		}
		// A cluster also reports a conflict with a write that is still in flight, and may yet fail.
		if _, err := stream.GetLastMsgForSubject(ctx, subject); !errors.Is(err, ErrNotFound) {
			return err
		}
		if err := Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}
