package runs

import (
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// NextRevision describes a run's diff and verdict as they stand, as the executor's work.
func NextRevision(run *pb.Run, judged *timestamppb.Timestamp) *pb.Revision {
	diff, verdict := run.GetDiff(), run.GetVerdict()
	added, removed := Lines(diff)
	return &pb.Revision{
		Number:  uint32(len(run.GetRevisions()) + 1),
		Base:    run.GetSource().GetBase(),
		Tree:    diff.GetTree(),
		Outcome: verdict.GetOutcome(),
		Summary: fmt.Sprintf("%.200s", verdict.GetSummary()),
		Risks:   uint32(len(verdict.GetRisks())),
		Maker:   pb.Maker_MAKER_MODEL,
		Author:  Model(run.GetSpec(), pb.JobKind_JOB_KIND_EXECUTE),
		Plan:    approvedPlan(run).GetNumber(),
		Files:   uint32(len(diff.GetFiles())),
		Added:   added,
		Removed: removed,
		Time:    judged,
	}
}

// approvedPlan is the newest plan that was approved, or nil.
func approvedPlan(run *pb.Run) (newest *pb.Plan) {
	for _, plan := range run.GetPlans() {
		if plan.GetApproved() {
			newest = plan
		}
	}
	return newest
}
