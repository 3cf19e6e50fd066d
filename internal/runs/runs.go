// Package runs answers the questions about a run that the services and the client all ask.
package runs

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// FinalStates are those in which a run has ended.
var FinalStates = []pb.RunState{
	pb.RunState_RUN_STATE_SUCCEEDED,
	pb.RunState_RUN_STATE_FAILED,
	pb.RunState_RUN_STATE_REJECTED,
	pb.RunState_RUN_STATE_CANCELLED,
}

// Final reports whether a run has ended.
func Final(run *pb.Run) bool { return slices.Contains(FinalStates, run.GetState()) }

// The states in which a run waits at a gate, and those in which it waits for a person at all.
var (
	GateStates    = []pb.RunState{pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL}
	WaitingStates = append(slices.Clone(GateStates), pb.RunState_RUN_STATE_NEEDS_ATTENTION)
)

// Waiting reports whether a run waits for a person.
func Waiting(run *pb.Run) bool { return slices.Contains(WaitingStates, run.GetState()) }

// Working reports whether a run goes on without one.
func Working(run *pb.Run) bool { return run != nil && !Final(run) && !Waiting(run) }

// Plan returns the newest plan that has not been set aside, or nil.
func Plan(run *pb.Run) *pb.Plan {
	for _, plan := range slices.Backward(run.GetPlans()) {
		if !plan.GetSetAside() {
			return plan
		}
	}
	return nil
}

// InForce reports whether a plan's paths, hosts, image and setup count.
func InForce(plan *pb.Plan) bool { return plan.GetApproved() && !plan.GetSetAside() }

// Operator is the submitter of the operator's runs. No other caller's name has a space.
const Operator = "the operator"
