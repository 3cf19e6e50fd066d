package ui

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// isCorrection reports whether a decision is a person's patch, or their return to a revision.
func isCorrection(decision *pb.Decision) bool {
	return decision.GetPatchSha256() != "" || decision.GetRestoredRevision() > 0
}

func (f *Feed) showCorrection(decision *pb.Decision) {
	what := "patched the work"
	if number := decision.GetRestoredRevision(); number > 0 {
		what = fmt.Sprint("went back to revision ", number)
	}
	f.Screen.Prose("", prose.Line(decision.GetActor())+" "+what)
}

// showFeedback says why the executor is at work again under a plan that it has finished.
func (f *Feed) showFeedback(before, run *pb.Run) {
	was, is := runs.Plan(before).GetFeedback(), runs.Plan(run).GetFeedback()
	if len(is) <= len(was) || run.GetState() != pb.RunState_RUN_STATE_EXECUTING {
		return
	}
	round := is[len(is)-1]
	cause := "  again, within the plan, for this feedback: "
	if round.GetFromReviewer() {
		cause = "  again, within the plan, because the reviewer says: "
	}
	f.Screen.Prose(cause + prose.Line(round.GetText()))
}

// correctionHints are the commands by which a person can change work that needs attention.
func correctionHints(run *pb.Run) (lines []string) {
	if run.GetDelivery() != nil {
		return nil
	}
	if FailsAsBefore(run) {
		lines = append(lines, "  The tests that fail did so before the change. If they may stay red, start a new run with --known-failures.")
	}
	outOfPlans := run.GetCause() == pb.Cause_CAUSE_PLAN_LIMIT && len(run.GetDiff().GetFiles()) > 0
	if outOfPlans || run.GetCause() == pb.Cause_CAUSE_CHECKS {
		lines = append(lines, "  To mend it yourself: greenlight revise "+run.GetId()+" --edit, or --patch FILE on top of that diff")
	}
	if revision := runs.LastRestorable(run); revision != nil {
		lines = append(lines, fmt.Sprintf("  To go back: greenlight revise %s --revision %d", run.GetId(), revision.GetNumber()))
	}
	return lines
}
