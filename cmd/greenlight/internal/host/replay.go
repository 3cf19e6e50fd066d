package host

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
)

// A Replay is work that has been done before. It answers the jobs that would call
// a model, and all the others inspect, check and judge it as they do any work.
type Replay struct {
	Plan    *pb.Plan
	Changes []*pb.Change
}

// around gives handle the jobs that the replay does not answer. A nil one answers none.
func (r *Replay) around(handle queue.Handler) queue.Handler {
	if r == nil {
		return handle
	}
	return func(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
		switch work.Job().GetKind() {
		case pb.JobKind_JOB_KIND_PLAN:
			return &pb.JobResult{Value: &pb.JobResult_Plan{Plan: r.Plan}}, nil
		case pb.JobKind_JOB_KIND_EXECUTE:
			changes, err := work.Bus.PutMessage(ctx, work.Run().GetId(), &pb.ChangeSet{Changes: r.Changes})
			return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: &pb.Execution{Changes: changes}}}, err
		case pb.JobKind_JOB_KIND_REVIEW:
			return &pb.JobResult{Value: &pb.JobResult_Review{Review: &pb.Review{Approve: true}}}, nil
		case pb.JobKind_JOB_KIND_SUMMARISE:
			return &pb.JobResult{Value: &pb.JobResult_Summary{}}, nil
		default:
			return handle(ctx, work)
		}
	}
}

// Tests reads every test of a verdict in this host's store.
func (h *Host) Tests(ctx context.Context, verdict *pb.Verdict) ([]*pb.TestResult, error) {
	var results pb.TestResults
	err := h.bus.GetMessage(ctx, verdict.GetTestResults(), &results)
	return results.GetTests(), err
}
