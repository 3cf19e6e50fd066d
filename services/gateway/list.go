package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	defaultPageSize = 50
	// A list gives only this many bytes of a run's task and reason.
	maxListedTask   = 200
	maxListedReason = 1000
	// timeDigits is the width of the time at the start of a sort key.
	timeDigits = 20
)

// ListRuns implements RunService.
func (g *Gateway) ListRuns(ctx context.Context, request *pb.ListRunsRequest) (*pb.ListRunsResponse, error) {
	response, caller, states := new(pb.ListRunsResponse), callerOf(ctx), request.GetStates()
	labels := labelFilterOf(request.GetLabels())
	sees := func(tenant string) bool {
		return tenant == caller.Tenant || !request.GetOwnTenant() && caller.Sees(tenant)
	}
	return response, g.index.with(ctx, g.Bus, func(x *index) error {
		end, now := len(x.sorted), time.Now()
		if token := request.GetPageToken(); token != "" {
			end, _ = x.find(token)
		}
		for _, l := range slices.Backward(x.sorted[:end]) {
			wantedState := len(states) == 0 || slices.Contains(states, l.state)
			if !l.labels.mayHold(labels) || !wantedState || !strings.HasPrefix(l.id(), request.GetIdPrefix()) {
				continue
			}
			if !sees(l.tenant) || l.removed(now) {
				continue
			}
			run := new(pb.Run)
			if err := proto.Unmarshal(l.short, run); err != nil {
				return err
			}
			if !hasLabels(run, request.GetLabels()) {
				continue
			}
			if n := len(response.GetRuns()); n == int(cmp.Or(request.GetPageSize(), defaultPageSize)) {
				response.NextPageToken = sortKey(response.GetRuns()[n-1])
				break
			}
			response.Runs = append(response.Runs, run)
		}
		return nil
	})
}

func hasLabels(run *pb.Run, labels map[string]string) bool {
	for key, wanted := range labels {
		if value, found := run.GetSpec().GetLabels()[key]; !found || value != wanted {
			return false
		}
	}
	return true
}

// sortKey orders runs by their creation.
func sortKey(run *pb.Run) string {
	return fmt.Sprintf("%0*d%s", timeDigits, run.GetCreateTime().AsTime().UnixNano(), run.GetId())
}

// short is what a list gives of a run.
func short(run *pb.Run) *pb.Run {
	prefix := func(text string, n int) string { return strings.ToValidUTF8(text[:min(n, len(text))], "") }
	spec := &pb.RunSpec{
		Kind:   run.GetSpec().GetKind(),
		Task:   prefix(run.GetSpec().GetTask(), maxListedTask),
		Labels: run.GetSpec().GetLabels(),
	}
	if !runs.Final(run) {
		limits := run.GetSpec().GetLimits()
		spec.Limits = &pb.Limits{MaxTokens: limits.GetMaxTokens(), MaxCost: limits.GetMaxCost()}
	}
	return &pb.Run{
		Id:          run.GetId(),
		State:       run.GetState(),
		Reason:      prefix(run.GetReason(), maxListedReason),
		Cause:       run.GetCause(),
		Branch:      run.GetBranch(),
		Usage:       run.GetUsage(),
		CreateTime:  run.GetCreateTime(),
		UpdateTime:  run.GetUpdateTime(),
		RemoveTime:  run.GetRemoveTime(),
		Tenant:      run.GetTenant(),
		Submitter:   run.GetSubmitter(),
		Spec:        spec,
		StoredBytes: run.GetStoredBytes(),
	}
}
