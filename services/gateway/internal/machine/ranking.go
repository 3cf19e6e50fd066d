package machine

import (
	"cmp"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func (t *transition) bestLane(lanes []*pb.Lane) *pb.Lane {
	return slices.MinFunc(lanes, func(a, b *pb.Lane) int { return slices.Compare(t.rank(a), t.rank(b)) })
}

// worked reports whether an attempt has a diff of its own. Doing nothing can pass, on the base or on an earlier plan's work.
func (t *transition) worked(lane *pb.Lane) bool {
	diff := t.attempt(lane.GetNumber()).GetDiff()
	return lane.GetChanged() && len(diff.GetFiles()) > 0 && diff.GetTree() != t.Run.GetDiff().GetTree()
}

// unfinished reports whether an attempt would have gone on, had it been the only one.
func unfinished(lane *pb.Lane) bool {
	stop := cmp.Or(lane.GetEnding().GetStop(), lane.GetExecution().GetStop())
	asked := stop.GetCause() == pb.Cause_CAUSE_BLOCKED && stop.GetQuestion() != ""
	return asked || lane.GetExecution().GetRequest() != nil || stop.GetCause() == pb.Cause_CAUSE_BUDGET
}

// The classes of attempt, from best to worst. The idle ones have no diff of their own.
const (
	classPassed = iota
	classUnverified
	classChangedTests
	classUnfinished
	classFailed
	classIdleUnfinished
	classUnjudged
	classIdlePassed
	classIdle
)

func (t *transition) class(lane *pb.Lane) int {
	outcome := t.attempt(lane.GetNumber()).GetVerdict().GetOutcome()
	worked := t.worked(lane)
	switch {
	case worked && outcome == pb.Outcome_OUTCOME_PASSED:
		return classPassed
	case worked && outcome == pb.Outcome_OUTCOME_UNVERIFIED:
		return classUnverified
	case worked && outcome == pb.Outcome_OUTCOME_CHANGED_TESTS:
		return classChangedTests
	case worked && unfinished(lane):
		return classUnfinished
	case worked && outcome == pb.Outcome_OUTCOME_FAILED:
		return classFailed
	case unfinished(lane):
		return classIdleUnfinished
	case worked:
		return classUnjudged
	case outcome == pb.Outcome_OUTCOME_PASSED:
		return classIdlePassed
	}
	return classIdle
}

// rank is lowest for the best attempt. Its numbers are compared in order.
func (t *transition) rank(lane *pb.Lane) []int {
	attempt := t.attempt(lane.GetNumber())
	verdict, diff := attempt.GetVerdict(), attempt.GetDiff()
	// Of those that fail, passes count: one that does not compile fails few tests.
	var checks, tests int
	for _, result := range lane.GetEnding().GetJudgement().GetVerdict().GetChecks().GetResults() {
		tests += int(result.GetPassed())
		if runs.Passed(result) {
			checks++
		}
	}
	if verdict.GetOutcome() != pb.Outcome_OUTCOME_FAILED {
		checks, tests = 0, 0
	}
	added, removed := runs.Lines(diff)
	return []int{
		t.class(lane),
		-checks,
		-tests,
		reviewRank(verdict.GetReview()),
		len(verdict.GetRisks()),
		int(runs.Unproven(verdict.GetHunkProof())),
		int(added + removed),
		int(diff.GetPatch().GetSize()),
	}
}

// How a review can stand, from best to worst.
const (
	reviewApproved = iota
	reviewNotReached
	reviewUnfinished
	reviewSentBack
)

func reviewRank(review *pb.Review) int {
	switch {
	case review == nil:
		return reviewNotReached
	case review.GetUnfinished():
		return reviewUnfinished
	case review.GetApprove():
		return reviewApproved
	}
	return reviewSentBack
}
