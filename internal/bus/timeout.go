package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A request that a change of leader has lost is never answered. The client's own timeout does not apply
// under a context with a deadline, such as a job's of two hours, so these two types give each request one.
const requestTimeout = 5 * time.Second

type timedJetStream struct{ jetstream.JetStream }

func (j timedJetStream) Publish(ctx context.Context, subject string, data []byte, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	return j.JetStream.Publish(ctx, subject, data, opts...)
}

func (j timedJetStream) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	stream, err := j.JetStream.Stream(ctx, name)
	return timedStream{stream}, err
}

type timedStream struct{ jetstream.Stream }

func (s timedStream) Info(ctx context.Context, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	return s.Stream.Info(ctx, opts...)
}

func (s timedStream) GetMsg(ctx context.Context, sequence uint64, opts ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	return s.Stream.GetMsg(ctx, sequence, opts...)
}

func (s timedStream) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	return s.Stream.GetLastMsgForSubject(ctx, subject)
}

func (s timedStream) SecureDeleteMsg(ctx context.Context, sequence uint64) error {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	return s.Stream.SecureDeleteMsg(ctx, sequence)
}

func (s timedStream) Purge(ctx context.Context, opts ...jetstream.StreamPurgeOpt) error {
	ctx, stop := context.WithTimeout(ctx, requestTimeout)
	defer stop()
	return s.Stream.Purge(ctx, opts...)
}
