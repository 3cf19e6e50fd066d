package machine

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/prose"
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
	job := find(runs.Jobs(t.Record), in.Job)
	if job == nil {
		return errNoChange
	}
	t.spend(job, in.Result.GetUsage())
	t.Run.StoredBytes += in.StoredBytes
	if len(t.GetLanes()) > 0 {
		t.advance(t.GetLanes()[job.GetAttempt()-1], job, in.Result)
	} else {
		t.finishJob(job, in.Result)
	}
	return nil
}

// find gives the one of jobs that an input is about, or nil. The kind must fit too,
// so that a service that may write only its own journals cannot answer for another's job.
func find(jobs []*pb.Job, wanted *pb.Job) *pb.Job {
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
	fits := t.take(again, result)
	if !fits {
		reason := fmt.Sprintf("the result of job %s does not fit the run", job.GetId())
		t.halt(&pb.Stop{Cause: pb.Cause_CAUSE_INTERNAL, Reason: reason}, again)
	}
}

// take moves the run on, unless the result is not one that the job could give.
func (t *transition) take(job *pb.Job, result *pb.JobResult) bool {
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

func acceptable(run *pb.Run, plan *pb.Plan) bool {
	if plans.CheckConflicts(plan, run) != nil {
		return false
	}
	return len(plan.GetSteps()) > 0 && runs.CheckHosts(run.GetSpec().GetCapHosts(), plan.GetHosts()...) == nil &&
		(plan.GetImage() == "" || runs.CheckImage(run.GetSpec(), plan.GetImage()) == nil)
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
		t.order(&pb.Order{Purpose: pb.Purpose_PURPOSE_WORK, Changes: t.GetChanges()})
	}
}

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

func (t *transition) summarised() {
	switch {
	case runs.ReadOnly(t.Run.GetSpec()):
		t.answered()
	case t.Run.GetMerge().GetBranchTip() != nil: // the branch needs the merge commit, even if that leaves it equal to its base
		t.ask(&pb.Approval{Gate: pb.Gate_GATE_DIFF, Digest: t.Run.GetDiff().GetTree()}, nil)
	case len(t.Run.GetDiff().GetFiles()) == 0 && len(t.Run.GetDiff().GetDropped()) > 0:
		reason := "all of the work was dropped: " + runs.Dropped(t.Run.GetDiff())
		t.setSetback(reason)
		t.halt(&pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED, Reason: reason}, &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN})
	case len(t.Run.GetDiff().GetFiles()) == 0 && t.hasUnread():
		reason := "nothing was changed, and " + t.unreadReason()
		t.setSetback(reason)
		t.halt(&pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED, Reason: reason}, &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN})
	case len(t.Run.GetDiff().GetFiles()) == 0 && t.Run.GetMerge() != nil && !t.isMerged():
		t.haltEmptied()
	case len(t.Run.GetDiff().GetFiles()) == 0 && t.isMerged():
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "the new base already holds this work, and the checks pass there")
	case len(t.Run.GetDiff().GetFiles()) == 0:
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, "nothing was changed, and the checks pass as it is")
	default:
		t.ask(&pb.Approval{Gate: pb.Gate_GATE_DIFF, Digest: t.Run.GetDiff().GetTree()}, nil)
	}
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

// Settled is what a cancelled job had spent and stored.
type Settled struct {
	// Job is as in Finished.
	Job         *pb.Job
	Usage       *pb.Usage
	StoredBytes uint64
}

func (in Settled) apply(t *transition) error {
	if find(runs.Jobs(t.Record), in.Job) != nil {
		return ErrEarly
	}
	job := find(t.GetCancelled(), in.Job)
	if job == nil {
		return errNoChange
	}
	t.spend(job, in.Usage)
	t.Run.StoredBytes += in.StoredBytes
	t.Cancelled = slices.DeleteFunc(t.Cancelled, func(other *pb.Job) bool { return other == job })
	return nil
}
