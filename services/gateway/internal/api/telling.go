package api

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// Telling handles the messages that people send to a working run.
type Telling struct {
	Runs interface {
		Tell(ctx context.Context, id string, message machine.Input) (*pb.Run, error)
	}
	Presenter Presenter
}

// TellRun implements RunService.
func (t Telling) TellRun(ctx context.Context, request *pb.TellRunRequest) (*pb.TellRunResponse, error) {
	message := machine.Tell{Text: request.GetText(), Actor: access.CallerOf(ctx).Actor, Key: request.GetIdempotencyKey()}
	run, err := t.Runs.Tell(ctx, request.GetRunId(), onBehalf(ctx, message))
	if err != nil {
		return nil, err
	}
	return &pb.TellRunResponse{Run: run}, t.Presenter.Present(ctx, run) // a repeat can find the run at a gate
}
