package report

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// PlanGate is Plan, after what differs from the plan before it.
func PlanGate(run *pb.Run, plan *pb.Plan) []string {
	return append(sinceLastPlan(run, plan), Plan(run, plan)...)
}

func sinceLastPlan(run *pb.Run, plan *pb.Plan) []string {
	number := plan.GetNumber()
	isFirst := number <= max(1, run.GetFork().GetPlan())
	if isFirst || int(number) > len(run.GetPlans()) {
		return nil
	}
	last := runs.Plan(&pb.Run{Plans: run.GetPlans()[:number-1]}) // one that was set aside has left nothing behind
	if last == nil {
		return nil
	}
	lines := []string{fmt.Sprint("Since plan ", last.GetNumber())}
	if last.GetSetback() != "" {
		lines = append(lines, "  There is a new plan, because "+prose.Line(last.GetSetback()))
	}
	if last.GetApproved() {
		lines = append(lines, fmt.Sprintf("  Plan %d was carried out, and this one goes on from its work.", last.GetNumber()))
	} else {
		lines = append(lines, stepChanges(last, plan)...)
	}
	lines = append(lines, pathChanges(run, last, plan)...)
	lines = append(lines, requestChanges(last, plan)...)
	return append(lines, "")
}

// stepChanges knows a step again by its title.
func stepChanges(last, plan *pb.Plan) (lines []string) {
	if last.GetSummary() != plan.GetSummary() {
		lines = append(lines, "  The summary is reworded.")
	}
	left := slices.Clone(last.GetSteps())
	for i, step := range plan.GetSteps() {
		at := slices.IndexFunc(left, func(old *pb.Step) bool { return old != nil && old.GetTitle() == step.GetTitle() })
		change := "is new"
		if at >= 0 {
			change = stepChange(left[at], step, at, i)
			left[at] = nil
		}
		lines = append(lines, fmt.Sprintf("  Step %d %s: %s", i+1, change, prose.Line(step.GetTitle())))
	}
	for _, old := range left {
		if old != nil {
			lines = append(lines, "  A step is gone: "+prose.Line(old.GetTitle()))
		}
	}
	return lines
}

func stepChange(old, step *pb.Step, oldPlace, place int) string {
	otherDetail := old.GetDetail() != step.GetDetail()
	otherPaths := !slices.Equal(old.GetPaths(), step.GetPaths())
	switch {
	case otherDetail && otherPaths:
		return "has other details and paths"
	case otherDetail:
		return "has other details"
	case otherPaths:
		return "has other paths"
	case oldPlace != place:
		return fmt.Sprint("was step ", oldPlace+1)
	}
	return "is as it was"
}

// pathChanges compares the patterns as they are written, so a narrower one counts as new too.
func pathChanges(run *pb.Run, last, plan *pb.Plan) (lines []string) {
	approved := tree.ScopeOf(&pb.Run{Plans: run.GetPlans()[:last.GetNumber()]})
	before := slices.Concat([]string(approved), stepPaths(last))
	now := slices.Concat([]string(approved), stepPaths(plan))
	added, dropped := without(now, before), without(before, now)
	if len(added) > 0 {
		lines = append(lines, "  New paths that it may change: "+paths(added))
	} else {
		lines = append(lines, "  It names no new path.")
	}
	if len(dropped) > 0 {
		lines = append(lines, "  Paths that it no longer names: "+paths(dropped))
	}
	return lines
}

func stepPaths(plan *pb.Plan) (all []string) {
	for _, step := range plan.GetSteps() {
		all = append(all, step.GetPaths()...)
	}
	return all
}

// requestChanges names what is new. The plan's own text has the values.
func requestChanges(last, plan *pb.Plan) (lines []string) {
	if hosts := without(plan.GetHosts(), last.GetHosts()); len(hosts) > 0 {
		lines = append(lines, requestLabel+"new hosts: "+prose.Line(paths(hosts)))
	}
	if plan.GetImage() != "" && plan.GetImage() != last.GetImage() {
		lines = append(lines, requestLabel+"a new image, given below.")
	}
	if plan.GetSetup() != "" && plan.GetSetup() != last.GetSetup() {
		lines = append(lines, requestLabel+"a new setup command, given below.")
	}
	return lines
}

// without gives each of some names that others lack, once.
func without(names, others []string) (rest []string) {
	for _, name := range names {
		if !slices.Contains(others, name) && !slices.Contains(rest, name) {
			rest = append(rest, name)
		}
	}
	return rest
}
