package api

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Creation handles the calls that make a run.
type Creation struct {
	Creator interface {
		Create(context.Context, access.Caller, *pb.CreateRunRequest) (*pb.Run, error)
		Fork(context.Context, access.Caller, *pb.ForkRunRequest) (*pb.Run, error)
		FollowUp(context.Context, access.Caller, *pb.FollowUpRunRequest) (*pb.Run, error)
	}
	Presenter Presenter
}

// CreateRun implements RunService.
func (c Creation) CreateRun(ctx context.Context, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	run, err := c.Creator.Create(ctx, access.CallerOf(ctx), request)
	if err != nil {
		return nil, err
	}
	return &pb.CreateRunResponse{Run: run}, c.Presenter.Present(ctx, run)
}

// ForkRun implements RunService.
func (c Creation) ForkRun(ctx context.Context, request *pb.ForkRunRequest) (*pb.ForkRunResponse, error) {
	run, err := c.Creator.Fork(ctx, access.CallerOf(ctx), request)
	if err != nil {
		return nil, err
	}
	return &pb.ForkRunResponse{Run: run}, c.Presenter.Present(ctx, run)
}

// FollowUpRun implements RunService.
func (c Creation) FollowUpRun(ctx context.Context, request *pb.FollowUpRunRequest) (*pb.FollowUpRunResponse, error) {
	run, err := c.Creator.FollowUp(ctx, access.CallerOf(ctx), request)
	if err != nil {
		return nil, err
	}
	return &pb.FollowUpRunResponse{Run: run}, c.Presenter.Present(ctx, run)
}
