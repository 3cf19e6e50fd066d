package machine

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Finished is a job's result. That of any job but an awaited one is ignored.
type Finished struct {
	// Job needs only its id, kind and number.
	Job    *pb.Job
	Result *pb.JobResult
	// StoredBytes is what the job has left in the store.
	StoredBytes uint64
}

func (in Finished) apply(t *transition) error {
	if in.Job.GetNumber() > t.GetJobs() {
		return ErrEarly
	}
	job := findJob(runs.Jobs(t.Record), in.Job)
	if job == nil {
		return errNoChange
	}
	t.spend(job, in.Result.GetUsage())
	t.Run.StoredBytes += in.StoredBytes
	if len(t.GetLanes()) > 0 {
		t.advanceLane(t.GetLanes()[job.GetAttempt()-1], job, in.Result)
	} else {
		t.finishJob(job, in.Result)
	}
	return nil
}

// findJob gives the one of jobs that an input is about, or nil. The kind must fit too,
// so that a service that may write only its own journals cannot answer for another's job.
func findJob(jobs []*pb.Job, wanted *pb.Job) *pb.Job {
	for _, job := range jobs {
		if job.GetId() == wanted.GetId() && job.GetKind() == wanted.GetKind() {
			return job
		}
	}
	return nil
}

// finish acts on the result of the record's job.
func (t *transition) finish(result *pb.JobResult) {
	job := t.GetJob()
	if isDraftJob(job) {
		t.drafted(job, result)
		return
	}
	if job.GetKind() == pb.JobKind_JOB_KIND_PREPARE && t.leaveDevContainer(result) {
		t.start(pb.JobKind_JOB_KIND_PREPARE)
		return
	}
	t.markRead(job, result.GetMessagesRead())
	// A job that talks to the model goes on with its conversation; any other starts again.
	again := &pb.Job{Kind: job.GetKind(), Orders: job.GetOrders()}
	if job.GetKind() == pb.JobKind_JOB_KIND_PLAN || job.GetKind() == pb.JobKind_JOB_KIND_EXECUTE {
		again.Resumes = append(slices.Clip(job.GetResumes()), job.GetId())
	}
	if stop := result.GetStop(); stop != nil {
		t.halt(stop, again)
		return
	}
	fits := t.takeResult(again, result)
	if !fits {
		reason := fmt.Sprintf("the result of job %s does not fit the run", job.GetId())
		t.halt(&pb.Stop{Cause: pb.Cause_CAUSE_INTERNAL, Reason: reason}, again)
	}
}

// takeResult moves the run on, unless the result is not one that the job could give.
func (t *transition) takeResult(job *pb.Job, result *pb.JobResult) bool {
	run := t.Run
	_, isSummary := result.GetValue().(*pb.JobResult_Summary)
	kind := job.GetKind()
	switch {
	case kind == pb.JobKind_JOB_KIND_PREPARE && len(result.GetChecks().GetRuns()) == 1:
		run.Baseline = result.GetChecks().GetRuns()[0]
		if len(run.GetBaseline().GetResults()) > 0 {
			t.start(pb.JobKind_JOB_KIND_SURVEY)
		} else {
			t.prepared()
		}
	case kind == pb.JobKind_JOB_KIND_SURVEY && result.GetJudgement().GetBaseline() != nil:
		run.Baseline = result.GetJudgement().GetBaseline()
		t.prepared()
	case kind == pb.JobKind_JOB_KIND_PLAN && acceptable(run, result.GetPlan()):
		run.Plans = append(run.Plans, proposal(result.GetPlan(), uint32(len(run.GetPlans())+1)))
		t.ask(&pb.Approval{Gate: pb.Gate_GATE_PLAN, Digest: digest(runs.Plan(run))}, job)
	case kind == pb.JobKind_JOB_KIND_EXECUTE && result.GetExecution() != nil:
		t.Execution = result.GetExecution()
		if runs.ReadOnly(run.GetSpec()) {
			t.executed()
		} else {
			t.start(pb.JobKind_JOB_KIND_INSPECT)
		}
	case kind == pb.JobKind_JOB_KIND_INSPECT && result.GetDiff().GetTree() != "":
		run.Diff, t.Changes = result.GetDiff(), t.Execution.GetChanges()
		t.executed()
	case kind == pb.JobKind_JOB_KIND_INSPECT && result.GetExecution().GetReplan() != "":
		t.Execution = nil
		t.discarded(result.GetExecution().GetReplan())
	case kind == pb.JobKind_JOB_KIND_CHECK:
		return t.checked(job.GetOrders(), result.GetChecks().GetRuns())
	case kind == pb.JobKind_JOB_KIND_VERIFY:
		return t.judged(result.GetJudgement())
	case kind == pb.JobKind_JOB_KIND_REVIEW && result.GetReview() != nil && runs.IsReview(run.GetSpec()):
		t.takeFindings(result.GetReview())
	case kind == pb.JobKind_JOB_KIND_REVIEW && result.GetReview() != nil:
		t.reviewed(result.GetReview())
	case kind == pb.JobKind_JOB_KIND_SUMMARISE && isSummary:
		run.Summary = result.GetSummary()
		t.summarised()
	case kind == pb.JobKind_JOB_KIND_DELIVER && result.GetDelivery() != nil:
		run.Delivery = result.GetDelivery()
		run.Branch = run.GetSpec().GetBranch()
		if run.GetSpec().GetPublish() != nil {
			t.start(pb.JobKind_JOB_KIND_PUBLISH)
		} else {
			t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "")
		}
	case kind == pb.JobKind_JOB_KIND_PUBLISH && result.GetDelivery().GetPushed():
		run.Delivery = result.GetDelivery()
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "")
	default:
		return false
	}
	return true
}

// executed acts on an execution whose changes have been inspected.
func (t *transition) executed() {
	execution, steps := t.Execution, runs.Plan(t.Run).GetSteps()
	t.Execution, t.Checks, t.Run.Verdict = nil, nil, nil
	t.noteFinished(execution)
	for _, finished := range execution.GetSteps() {
		if n := int(finished.GetNumber()); n >= 1 && n <= len(steps) {
			steps[n-1].Result = finished.GetSummary()
			steps[n-1].LastCommand = finished.GetLastCommand()
		}
	}
	conversation := &pb.Job{Kind: pb.JobKind_JOB_KIND_EXECUTE, Resumes: execution.GetConversation()}
	switch {
	case execution.GetStop() != nil:
		t.halt(execution.GetStop(), conversation)
	case execution.GetRequest() != nil:
		t.ask(&pb.Approval{Gate: pb.Gate_GATE_PATHS, Request: execution.GetRequest(), Digest: digest(execution.GetRequest())}, conversation)
	case execution.GetInterruption() != nil:
		t.replan("the executor asked for a new plan: " + execution.GetReplan())
	case runs.IsReview(t.Run.GetSpec()):
		t.start(pb.JobKind_JOB_KIND_REVIEW)
	case runs.ReadOnly(t.Run.GetSpec()):
		t.start(pb.JobKind_JOB_KIND_SUMMARISE)
	case t.conflictsLeft() != "":
		t.discarded(t.conflictsLeft())
	case len(t.Run.GetSpec().GetChecks()) == 0:
		t.start(pb.JobKind_JOB_KIND_VERIFY)
	default:
		t.orderChecks(&pb.Order{Purpose: pb.Purpose_PURPOSE_WORK, Changes: t.GetChanges()})
	}
}

// prepared moves on from an environment that is ready.
func (t *transition) prepared() {
	switch {
	case t.Run.GetSpec().GetKind() == pb.RunKind_RUN_KIND_TRIAL:
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "")
	case t.isGiven():
		t.start(pb.JobKind_JOB_KIND_INSPECT)
	default:
		t.start(pb.JobKind_JOB_KIND_PLAN)
	}
}

// discarded acts on a change set that cannot be judged.
func (t *transition) discarded(reason string) {
	switch {
	case runs.VerifiesOnly(t.Run.GetSpec()):
		t.fail(pb.Cause_CAUSE_PATCH, reason)
	case t.isPatched():
		t.patchFailed(pb.Cause_CAUSE_PATCH, reason)
	default:
		t.replan(reason)
	}
}

// summarised ends a run that has no diff to approve, and takes any other to its diff gate.
func (t *transition) summarised() {
	empty := len(t.Run.GetDiff().GetFiles()) == 0
	switch {
	case runs.ReadOnly(t.Run.GetSpec()):
		t.answered()
	case t.Run.GetMerge().GetBranchTip() != nil: // the branch needs the merge commit, even if that leaves it equal to its base
		t.askForDiff()
	case empty && len(t.Run.GetDiff().GetDropped()) > 0:
		t.haltBlocked("all of the work was dropped: " + runs.Dropped(t.Run.GetDiff()))
	case empty && t.hasUnread():
		t.haltBlocked("nothing was changed, and " + t.unreadReason())
	case empty && t.Run.GetMerge() != nil && !t.isMerged(): // a person must see that the work was undone
		t.haltBlocked("after the merge, the model left none of the work; if the new base does the task, cancel the run")
	case empty && t.isMerged():
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "the new base already holds this work, and the checks pass there")
	case empty:
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "nothing was changed, and the checks pass as it is")
	default:
		t.askForDiff()
	}
}
