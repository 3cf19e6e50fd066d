package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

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
	rest := left(t.Run)
	n := min(t.Run.GetSpec().GetAttempts(), rest.GetMaxModelCalls())
	if n < 2 {
		t.resume(job, note)
		return
	}
	for number := range n {
		lane := &pb.Lane{Number: number + 1, Share: &pb.Limits{
			MaxModelCalls: rest.GetMaxModelCalls() / n, MaxTokens: rest.GetMaxTokens() / uint64(n), MaxCost: rest.GetMaxCost() / float64(n),
			MaxTime: durationpb.New(rest.GetMaxTime().AsDuration() / time.Duration(n)),
		}}
		t.Lanes = append(t.Lanes, lane)
		t.Run.Attempts = append(t.Run.Attempts, &pb.Attempt{Plan: runs.Plan(t.Run).GetNumber(), Number: lane.GetNumber(), Running: true})
		t.resume(job, note)
		t.keep(lane, t.Record)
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

// keep is the reverse of runs.InLane.
func (t *transition) keep(lane *pb.Lane, from *pb.Record) {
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
			job.Budget = after(lane.GetShare(), t.attempt(lane.GetNumber()).GetUsage())
		}
	}
}

// advance takes the result of a lane's job.
func (t *transition) advance(lane *pb.Lane, job *pb.Job, result *pb.JobResult) {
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
		t.keep(lane, alone.Record)
	} else {
		lane.Ending = cmp.Or(result, &pb.JobResult{})
		attempt.Running = false
		attempt.Setback = runs.Plan(alone.Run).GetSetback()
		if alone.Run.GetApproval().GetGate() != pb.Gate_GATE_DIFF { // which it reaches at once if its reviewer wrote the summary
			attempt.Setback = cmp.Or(attempt.GetSetback(), alone.Run.GetReason())
		}
		if question := alone.Run.GetQuestion(); question != "" {
			attempt.Setback = "it asked: " + question
		}
		if request := lane.GetExecution().GetRequest(); request != nil {
			attempt.Setback = "it asked for more paths: " + prose.Some(request.GetPaths())
		}
	}
	jobs := runs.Jobs(t.Record)
	executing := func(job *pb.Job) bool { return stateDuring[job.GetKind()] == pb.RunState_RUN_STATE_EXECUTING }
	switch {
	case len(jobs) == 0:
		t.choose()
	case !slices.ContainsFunc(jobs, executing):
		t.Run.State = pb.RunState_RUN_STATE_VERIFYING
	}
}

// choose goes on as if the best attempt had been the only one.
func (t *transition) choose() {
	best := t.best(t.GetLanes())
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
	best := t.best(candidates)
	attempt := t.attempt(best.GetNumber())
	attempt.Chosen = true
	t.Run.Diff = attempt.GetDiff()
	t.Run.Verdict = attempt.GetVerdict()
	runs.Plan(t.Run).Steps = best.GetSteps()
}

func (t *transition) best(lanes []*pb.Lane) *pb.Lane {
	return slices.MinFunc(lanes, func(a, b *pb.Lane) int { return slices.Compare(t.rank(a), t.rank(b)) })
}

// worked reports whether an attempt has a diff of its own. Doing nothing can pass, on the base or on an earlier plan's work.
func (t *transition) worked(lane *pb.Lane) bool {
	diff := t.attempt(lane.GetNumber()).GetDiff()
	return lane.GetChanged() && len(diff.GetFiles()) > 0 && diff.GetTree() != t.Run.GetDiff().GetTree()
}

// unfinished reports whether an attempt would have gone on, had it been the only one.
func unfinished(lane *pb.Lane) bool {
	stop := cmp.Or(lane.GetEnding().GetStop(), lane.GetExecution().GetStop())
	asked := stop.GetCause() == pb.Cause_CAUSE_BLOCKED && stop.GetQuestion() != ""
	return asked || lane.GetExecution().GetRequest() != nil || stop.GetCause() == pb.Cause_CAUSE_BUDGET
}

// The classes of attempt, from best to worst. The idle ones have no diff of their own.
const (
	classPassed = iota
	classUnverified
	classChangedTests
	classUnfinished
	classFailed
	classIdleUnfinished
	classUnjudged
	classIdlePassed
	classIdle
)

func (t *transition) class(lane *pb.Lane) int {
	outcome := t.attempt(lane.GetNumber()).GetVerdict().GetOutcome()
	worked := t.worked(lane)
	switch {
	case worked && outcome == pb.Outcome_OUTCOME_PASSED:
		return classPassed
	case worked && outcome == pb.Outcome_OUTCOME_UNVERIFIED:
		return classUnverified
	case worked && outcome == pb.Outcome_OUTCOME_CHANGED_TESTS:
		return classChangedTests
	case worked && unfinished(lane):
		return classUnfinished
	case worked && outcome == pb.Outcome_OUTCOME_FAILED:
		return classFailed
	case unfinished(lane):
		return classIdleUnfinished
	case worked:
		return classUnjudged
	case outcome == pb.Outcome_OUTCOME_PASSED:
		return classIdlePassed
	}
	return classIdle
}

// rank is lowest for the best attempt. Its numbers are compared in order.
func (t *transition) rank(lane *pb.Lane) []int {
	attempt := t.attempt(lane.GetNumber())
	verdict, diff := attempt.GetVerdict(), attempt.GetDiff()
	// Of those that fail, passes count: one that does not compile fails few tests.
	var checks, tests int
	for _, result := range lane.GetEnding().GetJudgement().GetVerdict().GetChecks().GetResults() {
		tests += int(result.GetPassed())
		if runs.Passed(result) {
			checks++
		}
	}
	if verdict.GetOutcome() != pb.Outcome_OUTCOME_FAILED {
		checks, tests = 0, 0
	}
	added, removed := runs.Lines(diff)
	return []int{
		t.class(lane),
		-checks,
		-tests,
		reviewRank(verdict.GetReview()),
		len(verdict.GetRisks()),
		int(runs.Unproven(verdict.GetHunkProof())),
		int(added + removed),
		int(diff.GetPatch().GetSize()),
	}
}

// How a review can stand, from best to worst.
const (
	reviewApproved = iota
	reviewNotReached
	reviewUnfinished
	reviewSentBack
)

func reviewRank(review *pb.Review) int {
	switch {
	case review == nil:
		return reviewNotReached
	case review.GetUnfinished():
		return reviewUnfinished
	case review.GetApprove():
		return reviewApproved
	}
	return reviewSentBack
}
