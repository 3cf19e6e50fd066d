package machine

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// acceptable reports whether a plan may be put to a person, or approved as their edit.
func acceptable(run *pb.Run, plan *pb.Plan) bool {
	if plans.CheckConflicts(plan, run) != nil || len(plan.GetSteps()) == 0 {
		return false
	}
	hostsAllowed := runs.CheckHosts(run.GetSpec().GetCapHosts(), plan.GetHosts()...) == nil
	imageAllowed := plan.GetImage() == "" || runs.CheckImage(run.GetSpec(), plan.GetImage()) == nil
	return hostsAllowed && imageAllowed
}

// proposal copies a plan field by field, so that no worker can call its own approved.
func proposal(given *pb.Plan, number uint32) *pb.Plan {
	plan := &pb.Plan{Number: number, Summary: given.GetSummary(), Hosts: given.GetHosts(), Image: given.GetImage(), Setup: given.GetSetup()}
	for _, step := range given.GetSteps() {
		copied := &pb.Step{Title: step.GetTitle(), Detail: step.GetDetail(), Paths: step.GetPaths(), Lines: step.GetLines()}
		plan.Steps = append(plan.Steps, copied)
	}
	return plan
}

// editOf is the proposal that a person made of a plan. Editors do not show a step's lines, so those stay with its title.
func editOf(original, edited *pb.Plan) *pb.Plan {
	plan := proposal(edited, original.GetNumber())
	olds := slices.Clone(original.GetSteps())
	for _, step := range plan.GetSteps() {
		at := slices.IndexFunc(olds, func(old *pb.Step) bool { return old.GetTitle() == step.GetTitle() })
		if at >= 0 && len(step.GetLines()) == 0 {
			step.Lines = olds[at].GetLines()
			olds = slices.Delete(olds, at, at+1)
		}
	}
	return plan
}

// replan goes back to the planner, if the run has a plan left.
func (t *transition) replan(setback string) {
	t.setSetback(setback)
	if !t.hasPlanLeft() {
		reason := fmt.Sprintf("the plan limit is reached after %s: %s", prose.Count(int(carriedOut(t.Run)), "plan"), setback)
		t.halt(&pb.Stop{Cause: pb.Cause_CAUSE_PLAN_LIMIT, Reason: reason}, &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN})
		return
	}
	t.start(pb.JobKind_JOB_KIND_PLAN)
}

// setSetback tells the next plan why it is needed. The merge of delivered work may have had no plan to note that on.
func (t *transition) setSetback(setback string) {
	if plan := runs.Plan(t.Run); plan != nil {
		plan.Setback = setback
	} else if t.Run.GetMerge() != nil {
		t.Run.Merge.Setback = setback
	}
}
