package machine

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Attempts have no life cycle of their own. Each is a lane, whose results go through the run's usual one until that
// would leave the jobs below. The result that would do so is put aside, and that of the best lane is applied at the end.
var laneJobs = []pb.JobKind{
	pb.JobKind_JOB_KIND_EXECUTE,
	pb.JobKind_JOB_KIND_INSPECT,
	pb.JobKind_JOB_KIND_CHECK,
	pb.JobKind_JOB_KIND_VERIFY,
	pb.JobKind_JOB_KIND_PROVE,
	pb.JobKind_JOB_KIND_REVIEW,
}

// carryOut starts the approved plan, as many times as the spec asks and the model calls that are left allow.
func (t *transition) carryOut() {
	job, note := t.opening()
	rest := budgetLeft(t.Run)
	n := min(t.Run.GetSpec().GetAttempts(), rest.GetMaxModelCalls())
	if n < 2 {
		t.resume(job, note)
		return
	}
	for number := range n {
		lane := &pb.Lane{Number: number + 1, Share: evenShare(rest, n)}
		t.Lanes = append(t.Lanes, lane)
		t.Run.Attempts = append(t.Run.Attempts, &pb.Attempt{Plan: runs.Plan(t.Run).GetNumber(), Number: lane.GetNumber(), Running: true})
		t.resume(job, note)
		t.saveLane(lane, t.Record)
	}
	t.Job = nil
}

// attempt is that of the current plan, or nil.
func (t *transition) attempt(number uint32) *pb.Attempt {
	for _, attempt := range t.Run.GetAttempts() {
		if attempt.GetPlan() == runs.Plan(t.Run).GetNumber() && attempt.GetNumber() == number {
			return attempt
		}
	}
	return nil
}

// saveLane is the reverse of runs.InLane.
func (t *transition) saveLane(lane *pb.Lane, from *pb.Record) {
	run := from.GetRun()
	lane.Job = from.GetJob()
	lane.Proving = from.GetProving()
	lane.Changes = from.GetChanges()
	lane.Execution = from.GetExecution()
	lane.Checks = from.GetChecks()
	lane.Conversation = from.GetConversation()
	lane.Baseline = run.GetBaseline()
	lane.Diff = run.GetDiff()
	lane.Verdict = run.GetVerdict()
	lane.MessagesRead = run.GetMessagesRead()
	lane.Steps = runs.Plan(run).GetSteps()
	for _, job := range runs.Jobs(from) {
		if job.GetAttempt() > 0 { // it is under way
			continue
		}
		job.Id += fmt.Sprint("-", lane.GetNumber())
		job.Attempt = lane.GetNumber()
		if job.GetBudget() != nil {
			job.Budget = remaining(lane.GetShare(), t.attempt(lane.GetNumber()).GetUsage())
		}
	}
}

// advanceLane takes the result of a lane's job.
func (t *transition) advanceLane(lane *pb.Lane, job *pb.Job, result *pb.JobResult) {
	alone := &transition{Record: runs.InLane(t.Record, lane), now: t.now}
	alone.finishJob(job, proto.CloneOf(result))
	lane.Changed = lane.GetChanged() || result.GetExecution().GetChanged()
	attempt := t.attempt(lane.GetNumber())
	attempt.Diff = alone.Run.GetDiff()
	attempt.Verdict = proto.CloneOf(alone.Run.GetVerdict())
	if attempt.GetVerdict() != nil {
		attempt.Verdict.Checks, attempt.Verdict.Restored = nil, nil
	}
	if proof := attempt.GetVerdict().GetHunkProof(); proof != nil {
		proof.Hunks, proof.ExemptPaths = nil, nil
	}
	// Only the attempt that is chosen acts on its reviewer's feedback.
	fedBack := len(runs.Plan(alone.Run).GetFeedback()) > 0
	if slices.Contains(laneJobs, alone.GetJob().GetKind()) && !fedBack {
		t.Jobs = alone.GetJobs()
		// Paths that were approved automatically are the whole plan's.
		t.Run.Decisions = alone.Run.GetDecisions()
		runs.Plan(t.Run).AddedPaths = runs.Plan(alone.Run).GetAddedPaths()
		t.saveLane(lane, alone.Record)
	} else {
		lane.Ending = cmp.Or(result, &pb.JobResult{})
		attempt.Running = false
		attempt.Setback = setbackOf(lane, alone.Run)
	}
	jobs := runs.Jobs(t.Record)
	executing := func(job *pb.Job) bool { return stateDuring[job.GetKind()] == pb.RunState_RUN_STATE_EXECUTING }
	switch {
	case len(jobs) == 0:
		t.chooseAttempt()
	case !slices.ContainsFunc(jobs, executing):
		t.Run.State = pb.RunState_RUN_STATE_VERIFYING
	}
}

// setbackOf says what stands against an attempt that has ended, if anything. alone is the run as that attempt would leave it.
func setbackOf(lane *pb.Lane, alone *pb.Run) string {
	request, setback := lane.GetExecution().GetRequest(), runs.Plan(alone).GetSetback()
	switch {
	case request != nil:
		return "it asked for more paths: " + prose.Some(request.GetPaths())
	case alone.GetQuestion() != "":
		return "it asked: " + alone.GetQuestion()
	case alone.GetApproval().GetGate() == pb.Gate_GATE_DIFF: // which it reaches at once if its reviewer wrote the summary
		return setback
	}
	return cmp.Or(setback, alone.GetReason())
}

// chooseAttempt goes on as if the best attempt had been the only one.
func (t *transition) chooseAttempt() {
	best := t.bestLane(t.GetLanes())
	t.Record = runs.InLane(t.Record, best)
	attempt := t.attempt(best.GetNumber())
	attempt.Chosen = true
	if unfinished(best) {
		attempt.Setback = "kept before it had finished, as " + attempt.GetSetback()
	}
	t.finishJob(t.GetJob(), best.GetEnding())
	// It may have used up only its share, and gets what the others have left. A review never stops a run.
	stoppedByBudget := t.Run.GetCause() == pb.Cause_CAUSE_BUDGET
	if stoppedByBudget && (hasBudget(t.Run) || t.GetPaused().GetKind() == pb.JobKind_JOB_KIND_REVIEW) {
		t.resume(t.Paused, "")
	}
}

// keepBestWork gives a run that is cancelled the diff of the best attempt so far, if any has one of its own.
func (t *transition) keepBestWork() {
	candidates := slices.DeleteFunc(slices.Clone(t.GetLanes()), func(lane *pb.Lane) bool { return !t.worked(lane) })
	if len(candidates) == 0 {
		return
	}
	best := t.bestLane(candidates)
	attempt := t.attempt(best.GetNumber())
	attempt.Chosen = true
	t.Run.Diff = attempt.GetDiff()
	t.Run.Verdict = attempt.GetVerdict()
	runs.Plan(t.Run).Steps = best.GetSteps()
}
