package report

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// NextStep says where a run stands and names the command that fits. It ends each refusal that the run's state has caused.
func NextStep(run *pb.Run) string {
	return fmt.Sprintf("Run %[1]s "+nextStepFormat(run), run.GetId())
}

// nextStepFormat takes the run's id.
func nextStepFormat(run *pb.Run) string {
	const answer = ". Read it with `greenlight show %[1]s`, which prints the commands that answer it."
	state := run.GetState()
	switch {
	case run.GetApproval().GetGate() == pb.Gate_GATE_PATHS:
		return "waits for approval of a request for more paths" + answer
	case state == pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL:
		return "waits for approval of its plan" + answer
	case state == pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL:
		return "waits for approval of its diff" + answer
	case state == pb.RunState_RUN_STATE_NEEDS_ATTENTION:
		return "needs attention. `greenlight show %[1]s` says why; then use `greenlight continue %[1]s` or `greenlight cancel %[1]s`."
	case !runs.Final(run):
		return "is " + StateName(state) + ". Follow it with `greenlight watch %[1]s`."
	case run.GetDelivery() != nil:
		return ending(state) + ". Get its branch with `greenlight fetch %[1]s`, or add to it with `greenlight followup %[1]s TASK`."
	case state == pb.RunState_RUN_STATE_SUCCEEDED:
		return ending(state) + ". Read its result with `greenlight show %[1]s`."
	}
	return ending(state) + ". `greenlight show %[1]s` says why, and `greenlight run` starts another."
}

func ending(state pb.RunState) string {
	if state == pb.RunState_RUN_STATE_REJECTED || state == pb.RunState_RUN_STATE_CANCELLED {
		return "was " + StateName(state)
	}
	return "has " + StateName(state)
}
