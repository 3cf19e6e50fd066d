// Package runs answers the questions about a run that the services and the client all ask.
package runs

import (
	"cmp"
	"fmt"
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

// ReadOnly reports whether a run gives an answer, not a branch.
func ReadOnly(spec *pb.RunSpec) bool {
	return spec.GetKind() == pb.RunKind_RUN_KIND_ASK || spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW
}

// VerifiesOnly reports whether a run judges a patch that it was given.
func VerifiesOnly(spec *pb.RunSpec) bool { return spec.GetKind() == pb.RunKind_RUN_KIND_VERIFY }

// CallsModels reports whether a run is of a kind that calls a model.
func CallsModels(spec *pb.RunSpec) bool {
	return spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL && !VerifiesOnly(spec)
}

// HasSandbox reports whether a run has somewhere to run commands.
func HasSandbox(spec *pb.RunSpec) bool {
	return ImageName(spec.GetEnvironment()) != "" || spec.GetEnvironment().GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
}

// HasThrowaway reports whether a run's planner and reviewer may run commands. Those come before any approval, so they need isolation.
func HasThrowaway(run *pb.Run) bool {
	spec := run.GetSpec()
	isolated := spec.GetEnvironment().GetSandbox() != pb.Sandbox_SANDBOX_LOCAL
	return spec.GetThrowawaySandbox() && isolated && HasSandbox(spec) && run.GetSource() != nil
}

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

// AlreadyRed is the known failure that stands for all that failed at the baseline.
const AlreadyRed = "baseline"

// Passed reports whether a check ended well, in each of its lines and stages.
func Passed(check *pb.CheckResult) bool {
	return check.GetExitCode() == 0 && !check.GetTimedOut() && len(check.GetFailedParts()) == 0
}

// Ending says how a check ended, as in "`make test` timed out".
func Ending(check *pb.CheckResult) string {
	switch {
	case Passed(check):
		return "passed"
	case check.GetTimedOut():
		return "timed out"
	case check.GetOutOfMemory():
		return "ran out of memory"
	case len(check.GetFailedParts()) > 0:
		part := check.GetFailedParts()[0]
		whole := "exited 0, but"
		if check.GetExitCode() != 0 {
			whole = fmt.Sprintf("failed with exit code %d, and", check.GetExitCode())
		}
		return fmt.Sprintf("%s `%s` in it failed with exit code %d", whole, part.GetCommand(), part.GetExitCode())
	}
	return fmt.Sprintf("failed with exit code %d", check.GetExitCode())
}

// Roles name the jobs that call a model.
var Roles = map[pb.JobKind]string{
	pb.JobKind_JOB_KIND_PLAN:      "planner",
	pb.JobKind_JOB_KIND_EXECUTE:   "executor",
	pb.JobKind_JOB_KIND_REVIEW:    "reviewer",
	pb.JobKind_JOB_KIND_SUMMARISE: "summary",
}

// Model is the one that a kind of job calls.
func Model(spec *pb.RunSpec, kind pb.JobKind) string {
	own := map[string]string{
		"planner":  spec.GetPlannerModel(),
		"summary":  spec.GetPlannerModel(),
		"executor": spec.GetExecutorModel(),
		"reviewer": spec.GetReviewerModel(),
	}
	return cmp.Or(own[Roles[kind]], spec.GetModel())
}

// Models are all that a run calls, sorted.
func Models(spec *pb.RunSpec) (names []string) {
	for kind := range Roles {
		if kind != pb.JobKind_JOB_KIND_REVIEW || HasReviewer(spec) {
			names = append(names, Model(spec, kind))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// NeedsModel reports whether a run has a role for which no model is chosen yet.
func NeedsModel(spec *pb.RunSpec) bool {
	return CallsModels(spec) && slices.Contains(Models(spec), "")
}

// Replies counts the model calls that gave a reply.
func Replies(usage *pb.Usage) uint32 { return usage.GetModelCalls() - usage.GetLostCalls() }

// Operator is the submitter of the operator's runs. No other caller's name has a space.
const Operator = "the operator"

// AutoApprover is the actor of the decisions that no person took.
const AutoApprover = "auto-approve"
