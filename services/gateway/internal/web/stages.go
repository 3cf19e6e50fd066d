package web

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A stage is one step in the bar that shows how far a run has come.
type stage struct {
	Name string
	// Done is set for one that the run has passed, and Current where it works, waits or has stopped.
	Done, Current bool
}

// The stages are the first states, in the order of their numbers.
const (
	preparing  = pb.RunState_RUN_STATE_PREPARING
	planning   = pb.RunState_RUN_STATE_PLANNING
	planGate   = pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL
	executing  = pb.RunState_RUN_STATE_EXECUTING
	verifying  = pb.RunState_RUN_STATE_VERIFYING
	diffGate   = pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL
	delivering = pb.RunState_RUN_STATE_DELIVERING
)

var stageNames = map[pb.RunState]string{
	preparing:  "Prepare",
	planning:   "Plan",
	planGate:   "Plan gate",
	executing:  "Execute",
	verifying:  "Verify",
	diffGate:   "Diff gate",
	delivering: "Deliver",
}

func stagesOf(run *pb.Run) (stages []stage) {
	states := stageStates(run)
	succeeded := run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED
	reached := min(stageReached(run), states[len(states)-1])
	for _, state := range states {
		stages = append(stages, stage{Name: stageNames[state], Done: succeeded || state < reached, Current: !succeeded && state == reached})
	}
	return stages
}

// stageStates gives the stages that a run has.
func stageStates(run *pb.Run) []pb.RunState {
	spec := run.GetSpec()
	changedNothing := run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && run.GetDelivery() == nil
	onlyMerges := run.GetMerge() != nil && len(run.GetPlans()) == 0 && run.GetState() != planning
	switch {
	case spec.GetKind() == pb.RunKind_RUN_KIND_TRIAL:
		return []pb.RunState{preparing}
	case runs.VerifiesOnly(spec):
		return []pb.RunState{preparing, verifying}
	case runs.ReadOnly(spec), changedNothing:
		return []pb.RunState{preparing, planning, planGate, executing}
	case onlyMerges:
		return []pb.RunState{preparing, verifying, diffGate, delivering}
	}
	return []pb.RunState{preparing, planning, planGate, executing, verifying, diffGate, delivering}
}

// stageReached is a run's stage. For one that has stopped, it goes by what the run has made.
func stageReached(run *pb.Run) pb.RunState {
	var last *pb.Decision
	if decisions := run.GetDecisions(); len(decisions) > 0 {
		last = decisions[len(decisions)-1]
	}
	plan := runs.Plan(run)
	switch {
	case stageNames[run.GetState()] != "":
		return run.GetState()
	case last.GetGate() == pb.Gate_GATE_DIFF && last.GetAnswer() == pb.Answer_ANSWER_APPROVE:
		return delivering
	case last.GetGate() == pb.Gate_GATE_DIFF && last.GetAnswer() == pb.Answer_ANSWER_REJECT:
		return diffGate
	case run.GetVerdict() != nil, runs.VerifiesOnly(run.GetSpec()) && run.GetBaseline() != nil:
		return verifying
	case plan.GetApproved() && plan.GetSetback() == "":
		return executing
	case plan != nil && plan.GetSetback() == "":
		return planGate
	case plan != nil, run.GetUsage().GetModelCalls() > 0:
		return planning
	}
	return preparing
}
