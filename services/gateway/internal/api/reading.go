package api

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// Reading handles the calls that give runs as they stand.
type Reading struct {
	Runs           RunLoader
	Index          RunLister
	Presenter      Presenter
	NoSelfApproval bool
}

// GetRun implements RunService.
func (r Reading) GetRun(ctx context.Context, request *pb.GetRunRequest) (*pb.GetRunResponse, error) {
	record, sequence, err := r.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	if err := r.Presenter.Present(ctx, record.GetRun()); err != nil {
		return nil, err
	}
	caller := access.CallerOf(ctx)
	return &pb.GetRunResponse{Run: record.GetRun(), WatchAfter: sequence - 1, Caller: caller.Actor, CallerPerson: caller.Person()}, nil
}

// ListRuns implements RunService.
func (r Reading) ListRuns(ctx context.Context, request *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	caller := access.CallerOf(ctx)
	query := store.Query{
		Sees:      caller.Sees,
		States:    request.GetStates(),
		Labels:    request.GetLabels(),
		IDPrefix:  request.GetIdPrefix(),
		Search:    request.GetSearch(),
		Submitter: request.GetSubmitter(),
		Kind:      request.GetKind(),
		PageSize:  int(request.GetPageSize()),
		PageToken: request.GetPageToken(),
	}
	if request.GetOwnTenant() {
		query.Sees = func(tenant string) bool { return tenant == caller.Tenant }
	}
	if request.WaitsForCaller != nil {
		rights := Rights{Caller: caller, NoSelfApproval: r.NoSelfApproval}
		query.Where = func(state pb.RunState, submitter string) bool {
			return rights.awaited(state, submitter) == request.GetWaitsForCaller()
		}
	}
	page, nextPageToken, err := r.Index.List(ctx, query)
	return &pb.ListRunsResponse{Runs: page, NextPageToken: nextPageToken}, err
}
