package report

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// Plan shows a plan with all that approving it allows. The first line is its heading.
func Plan(run *pb.Run, plan *pb.Plan) []string {
	lines := []string{fmt.Sprintf("Plan %d%s", plan.GetNumber(), Edited(plan))}
	lines = append(lines, prose.Indented("  ", plan.GetSummary())...)
	for i, step := range plan.GetSteps() {
		lines = append(lines, "", fmt.Sprintf("  %d. %s", i+1, prose.Line(step.GetTitle())))
		lines = append(lines, prose.Indented("       ", step.GetDetail())...)
		if len(step.GetPaths()) > 0 {
			lines = append(lines, scopeLabel+paths(step.GetPaths()))
		}
	}
	lines = append(lines, planNotes(run, plan)...)
	for _, request := range Requests(run, plan) {
		lines = append(lines, "", request.Label+": "+verbatim(request.Value))
	}
	if runs.ReadOnly(run.GetSpec()) {
		lines = append(lines, "", "  No file can change.")
	}
	return lines
}

// Edited follows a plan's heading if a person changed the plan, and is otherwise empty.
func Edited(plan *pb.Plan) string {
	if plan.GetEdited() {
		return ", as its approver edited it"
	}
	return ""
}

// planNotes say what bears on a plan besides its steps.
func planNotes(run *pb.Run, plan *pb.Plan) (lines []string) {
	note := func(text string) { lines = append(lines, "", "  "+text) }
	if len(plan.GetAddedPaths()) > 0 {
		note("Added later: " + paths(plan.GetAddedPaths()))
	}
	if inherited := Inherited(run, plan); inherited != "" {
		note(inherited)
	}
	if len(run.GetCarriedPaths()) > 0 {
		note("A patch or a merge has changed these too, so they may change again: " + prose.Line(paths(run.GetCarriedPaths())))
	}
	if plan.GetSetAside() {
		note("It was set aside for an earlier revision, and allows nothing.")
	}
	if fork := run.GetFork(); fork != nil && fork.GetPlan() == plan.GetNumber() {
		steps := prose.Count(int(fork.GetStep()), "step")
		note(fmt.Sprintf("It goes on from run %s, with the work of %s.", fork.GetRunId(), steps))
		lines = append(lines, prose.Indented("    ", fork.GetMessage())...)
	}
	if n := run.GetSpec().GetAttempts(); n > 1 {
		note(fmt.Sprintf("It is carried out %d times, and the best attempt is kept.", n))
	}
	return lines
}

// A Request is something that a plan asks for besides paths.
type Request struct {
	// Label is such as "Asks for the image".
	Label string
	// Value is as the model wrote it.
	Value string
}

// Requests are a plan's own, after those that a fork takes over from the approved plans of its parent.
func Requests(run *pb.Run, plan *pb.Plan) (requests []Request) {
	forked := run.GetFork().GetPlan()
	for _, earlier := range run.GetPlans() {
		if runs.InForce(earlier) && earlier.GetNumber() < forked && plan.GetNumber() >= forked {
			whose := fmt.Sprintf(" of plan %d", earlier.GetNumber())
			requests = append(requests, requestsOf(earlier, whose)...)
		}
	}
	return append(requests, requestsOf(plan, "")...)
}

func requestsOf(plan *pb.Plan, whose string) (requests []Request) {
	add := func(what, value string) {
		if value != "" {
			requests = append(requests, Request{Label: requestLabel + what + whose, Value: value})
		}
	}
	add("the hosts", strings.Join(plan.GetHosts(), ", "))
	add("the image", plan.GetImage())
	add("the setup", plan.GetSetup())
	return requests
}

// Inherited names the paths that approved plans before this one keep open, or is empty.
func Inherited(run *pb.Run, plan *pb.Plan) string {
	earlier := new(pb.Run)
	for _, other := range run.GetPlans() {
		if other.GetNumber() < plan.GetNumber() {
			earlier.Plans = append(earlier.Plans, other)
		}
	}
	scope := tree.ScopeOf(earlier)
	if len(scope) == 0 {
		return ""
	}
	return "Earlier approved plans still allow changes to: " + prose.Line(paths(scope))
}
