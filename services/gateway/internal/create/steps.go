package create

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A History reads what a run has done.
type History interface {
	Load(ctx context.Context, id string) (*pb.Record, uint64, error)
	States(ctx context.Context, id string) iter.Seq2[store.Event, error]
	Earlier(context.Context, *pb.Record) ([]*pb.Entry, error)
	Journal(context.Context, *pb.Job) ([]*pb.Entry, error)
}

// A moment is a run as it stood when a step had been finished.
type moment struct {
	// record is as the job that finished the step saw it.
	record *pb.Record
	// changes is the work from before the plan, and entries are the plan's conversation so far.
	changes *pb.Blob
	entries []*pb.Entry
}

// findStep reads a moment from a run's history. Plan zero is the last that was approved, and step zero is a plan's start.
func findStep(ctx context.Context, history History, id string, plan, step uint32) (moment, error) {
	records, err := executions(ctx, history, id, plan, step == 0)
	if err != nil {
		return moment{}, err
	}
	at := moment{record: records[0], changes: records[0].GetChanges()}
	if step == 0 {
		return at, nil
	}
	reader := conversationReader{history: history}
	var finished []*pb.StepResult
	for _, record := range records {
		entries, err := reader.through(ctx, record)
		if err != nil {
			return moment{}, err
		}
		at.record = record
		at.entries, finished = throughStep(entries, step)
		if at.entries != nil {
			break
		}
	}
	carriedOut := runs.Plan(at.record.GetRun())
	steps := carriedOut.GetSteps()
	if at.entries == nil || int(step) > len(steps) { // only a broken worker reports a step that the plan lacks
		return moment{}, refusal.Precondition("run %s has finished %s of plan %d, so there is no step %d to fork after; "+
			"the latest is `greenlight fork %[1]s --plan %[3]d --step %[5]d`",
			id, prose.Count(len(finished), "step"), carriedOut.GetNumber(), step, min(len(finished), len(steps)))
	}
	for i, result := range finished {
		steps[i].Result = result.GetSummary()
		steps[i].LastCommand = result.GetLastCommand()
	}
	return at, nil
}

// A conversationReader reads the conversations of one job after another. Most go on from the one before, which is not read again.
type conversationReader struct {
	history History
	jobs    []string
	entries []*pb.Entry
}

// through gives the conversation up to the end of a record's job.
func (r *conversationReader) through(ctx context.Context, record *pb.Record) ([]*pb.Entry, error) {
	job := record.GetJob()
	goesOn := len(r.jobs) > 0 && slices.Equal(job.GetResumes(), r.jobs)
	if !goesOn {
		earlier, err := r.history.Earlier(ctx, record)
		if err != nil {
			return nil, err
		}
		r.entries = earlier
	}
	own, err := r.history.Journal(ctx, job)
	if err != nil {
		return nil, err
	}
	r.jobs = append(slices.Clone(job.GetResumes()), job.GetId())
	r.entries = append(r.entries, own...)
	return r.entries, nil
}

// executions gives the record of each job that carried out a plan, oldest first.
// Of several attempts only the chosen one counts, unless anyAttempt is set: they all have the same start.
func executions(ctx context.Context, history History, id string, plan uint32, anyAttempt bool) ([]*pb.Record, error) {
	newest, _, err := history.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	run := newest.GetRun()
	if run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return nil, refusal.Precondition("run %s changes no code, so it cannot be forked; start a change with `greenlight run`", id)
	}
	plan = cmp.Or(plan, lastApprovedPlan(run))
	if plan == 0 {
		return nil, refusal.Precondition("the run has no approved plan to fork. %s", report.NextStep(run))
	}
	chosen := chosenAttempt(run, plan)

	var records []*pb.Record
	seen := map[string]bool{}
	for state, err := range history.States(ctx, id) {
		if err != nil {
			return nil, err
		}
		if runs.Plan(state.Record.GetRun()).GetNumber() != plan {
			continue
		}
		for _, job := range runs.Jobs(state.Record) {
			attempt := job.GetAttempt()
			counts := anyAttempt || attempt == 0 || attempt == chosen
			if job.GetKind() == pb.JobKind_JOB_KIND_EXECUTE && counts && !seen[job.GetId()] {
				seen[job.GetId()] = true
				records = append(records, runs.ForJob(state.Record, job.GetId()))
			}
		}
	}
	if len(records) == 0 {
		return nil, refusal.Precondition(
			"run %s has not carried out plan %d, or has chosen no attempt at it; `greenlight show %[1]s` lists its plans", id, plan)
	}
	return records, nil
}

// lastApprovedPlan gives a plan's number, or zero.
func lastApprovedPlan(run *pb.Run) uint32 {
	for _, plan := range slices.Backward(run.GetPlans()) {
		if runs.InForce(plan) {
			return plan.GetNumber()
		}
	}
	return 0
}

// chosenAttempt gives an attempt's number, or zero.
func chosenAttempt(run *pb.Run, plan uint32) uint32 {
	for _, attempt := range slices.Backward(run.GetAttempts()) {
		if attempt.GetPlan() == plan && attempt.GetChosen() {
			return attempt.GetNumber()
		}
	}
	return 0
}

// throughStep cuts a conversation where a step ends, or gives nil if it never does. It also gives the steps up to there.
func throughStep(entries []*pb.Entry, step uint32) (kept []*pb.Entry, finished []*pb.StepResult) {
	var unanswered []*pb.ToolCall
	for i, entry := range entries {
		switch {
		case entry.GetReply() != nil:
			unanswered = entry.GetReply().GetCalls()
		case entry.GetToolResult() != nil && len(unanswered) > 0:
			unanswered = unanswered[1:]
		}
		// A job's last step ends it, and so has no tool result yet.
		reported := entry.GetResult().GetExecution().GetSteps()
		if len(reported) > len(finished) && len(unanswered) > 0 {
			entry = answerLastStep(entry, unanswered[0], reported[len(reported)-1])
		}
		result := entry.GetToolResult().GetStep()
		if result == nil {
			continue
		}
		finished = append(finished, result)
		if len(finished) == int(step) {
			return append(slices.Clip(entries[:i]), entry), finished
		}
	}
	return nil, finished
}

// answerLastStep gives the tool result that stands in for the entry that ended a job.
func answerLastStep(ending *pb.Entry, call *pb.ToolCall, step *pb.StepResult) *pb.Entry {
	result := &pb.ToolResult{CallId: call.GetId(), Text: fmt.Sprintf("Step %d is finished.", step.GetNumber()), Step: step}
	return &pb.Entry{Time: ending.GetTime(), Body: &pb.Entry_ToolResult{ToolResult: result}}
}
