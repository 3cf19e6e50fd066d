package agent

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
)

// ServeModels tells gateways what the endpoint serves, as only workers have its key. It does so until stop is called.
func ServeModels(ctx context.Context, b *bus.Bus, client *model.Client) (stop func(), err error) {
	subscription, err := b.JS.Conn().QueueSubscribe(bus.ModelsSubject, "workers", func(request *nats.Msg) {
		answer, err := proto.Marshal(listModels(ctx, client))
		if err == nil {
			_ = request.Respond(answer) // the gateway gives up by itself
		}
	})
	return func() { _ = subscription.Unsubscribe() }, err
}

// ListModels does the job of a run that was created while no worker could answer.
func ListModels(ctx context.Context, client *model.Client) (*pb.JobResult, error) {
	list := listModels(ctx, client)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case list.GetTransient():
		return nil, queue.Park(0, errors.New(list.GetError()))
	case list.GetError() != "":
		return nil, queue.Stop(pb.Cause_CAUSE_SETUP, "%s", list.GetError())
	}
	return &pb.JobResult{Value: &pb.JobResult_Models{Models: list}}, nil
}

func listModels(ctx context.Context, client *model.Client) *workerv1.ModelList {
	served, err := client.Models(ctx)
	failure, failed := errors.AsType[*model.Error](err)
	if !failed {
		return &workerv1.ModelList{Models: served}
	}
	// An address at which nothing has ever answered is more likely wrong than down.
	transient := failure.Kind == model.Transient && (failure.Status != 0 || client.Reached())
	return &workerv1.ModelList{Error: strings.ToValidUTF8(failure.Error(), "?"), Transient: transient}
}
