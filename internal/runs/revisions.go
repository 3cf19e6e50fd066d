package runs

import (
	"fmt"
	"slices"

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
		if InForce(plan) {
			newest = plan
		}
	}
	return newest
}

// Revision gives a run's revision of a number, or nil.
func Revision(run *pb.Run, number uint32) *pb.Revision {
	if number == 0 || int(number) > len(run.GetRevisions()) {
		return nil
	}
	return run.GetRevisions()[number-1]
}

// Holds reports whether a state of a run has a revision as its judged work.
func Holds(state *pb.Run, revision *pb.Revision) bool {
	isNewest := len(state.GetRevisions()) == int(revision.GetNumber())
	isSame := state.GetDiff().GetTree() == revision.GetTree() && state.GetSource().GetBase() == revision.GetBase()
	return isNewest && isSame && state.GetVerdict() != nil && state.GetVerdict().GetOutcome() == revision.GetOutcome()
}

// Restorable reports whether a person can go back to a revision.
func Restorable(revision *pb.Revision) bool {
	outcome := revision.GetOutcome()
	return revision.GetFiles() > 0 && outcome != pb.Outcome_OUTCOME_FAILED && outcome != pb.Outcome_OUTCOME_UNSPECIFIED
}

// LastRestorable gives the newest revision that a person can go back to and that differs from the work, or nil.
func LastRestorable(run *pb.Run) *pb.Revision {
	for _, revision := range slices.Backward(run.GetRevisions()) {
		if Restorable(revision) && revision.GetTree() != run.GetDiff().GetTree() {
			return revision
		}
	}
	return nil
}
