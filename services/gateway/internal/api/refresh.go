package api

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Refreshing handles the calls about a base that has moved.
type Refreshing struct {
	Runs   RunLoader
	Drifts interface {
		Find(context.Context, *pb.Run) (*pb.Drift, error)
	}
	Refresher interface {
		Refresh(context.Context, access.Caller, *pb.RefreshRunRequest) (*pb.RefreshRunResponse, error)
	}
	Presenter Presenter
}

// GetDrift implements RunService.
func (r Refreshing) GetDrift(ctx context.Context, request *pb.GetDriftRequest) (*pb.GetDriftResponse, error) {
	record, _, err := r.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	drift, err := r.Drifts.Find(ctx, record.GetRun())
	return &pb.GetDriftResponse{Drift: drift}, err
}

// RefreshRun implements RunService.
func (r Refreshing) RefreshRun(ctx context.Context, request *pb.RefreshRunRequest) (*pb.RefreshRunResponse, error) {
	response, err := r.Refresher.Refresh(ctx, access.CallerOf(ctx), request)
	if err != nil {
		return nil, err
	}
	return response, r.Presenter.Present(ctx, response.GetRun())
}
