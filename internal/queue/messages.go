package queue

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/runs"
)

// Messages are all that people have told the run, oldest first: those in the state that the worker read, and those in the journal.
func (w *Work) Messages() []*pb.UserMessage {
	messages := slices.Clip(w.Run().GetMessages())
	for _, message := range w.Journal.Messages() {
		if int(message.GetNumber()) > len(messages) {
			messages = append(messages, message)
		}
	}
	return messages
}

// acceptHandOvers writes the messages for which a gateway could find no gap between this worker's entries.
func acceptHandOvers(ctx context.Context, work *Work) (stop func(), err error) {
	if !runs.TalksToModel(work.Job()) {
		return func() {}, nil
	}
	subscription, err := work.Bus.JS.Conn().Subscribe(journal.HandOverSubject(work.Job()), func(request *nats.Msg) {
		told := new(pb.Told)
		if proto.Unmarshal(request.Data, told) == nil {
			_ = work.Journal.Tell(ctx, told.GetMessages()) // the gateway goes on until they are there
		}
	})
	return func() { _ = subscription.Unsubscribe() }, err
}
