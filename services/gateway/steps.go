package gateway

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// A moment is a run as it stood when a step had been finished.
type moment struct {
	// record is as the job that finished the step saw it.
	record *pb.Record
	// changes is the work from before the plan, and entries are the plan's conversation so far.
	changes *pb.Blob
	entries []*pb.Entry
}

func noSuchStep(format string, args ...any) error {
	return status.Errorf(codes.FailedPrecondition, format, args...)
}

// findStep reads a moment from the run's history. Plan zero is the last that was approved.
func (g *Gateway) findStep(ctx context.Context, id string, plan, step uint32) (moment, error) {
	records, err := g.executions(ctx, id, plan, step == 0)
	if err != nil {
		return moment{}, err
	}
	at := moment{record: records[0], changes: records[0].GetChanges()}
	if step == 0 {
		return at, nil
	}
	var finished []*pb.StepResult
	var entries []*pb.Entry
	var read []string
	for _, record := range records {
		at.record = record
		job := record.GetJob()
		if !slices.Equal(job.GetResumes(), read) { // most jobs go on from the one before
			entries, read = nil, nil
		}
		jobs := append(slices.Clip(job.GetResumes()), job.GetId())
		more, err := journal.Conversation(ctx, g.Bus, at.record, jobs[len(read):])
		if err != nil {
			return at, err
		}
		entries = append(entries, more.GetEntries()...)
		read = jobs
		at.entries, finished = throughStep(entries, step)
		if at.entries == nil {
			continue
		}
		steps := runs.Plan(at.record.GetRun()).GetSteps()
		if int(step) > len(steps) { // only a broken worker reports such a step
			break
		}
		for i, result := range finished[:min(len(finished), len(steps))] {
			steps[i].Result = result.GetSummary()
		}
		return at, nil
	}
	return at, noSuchStep("run %s has finished %s of plan %d, so there is no step %d to fork after",
		id, prose.Count(len(finished), "step"), runs.Plan(at.record.GetRun()).GetNumber(), step)
}

// executions gives the record of each job that carried out a plan, oldest first.
// Of several attempts, only the chosen one counts, unless only their common start is wanted.
func (g *Gateway) executions(ctx context.Context, id string, plan uint32, start bool) (records []*pb.Record, err error) {
	last, _, err := g.Bus.Record(ctx, id)
	if err != nil {
		return nil, err
	}
	if last.GetRun().GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return nil, noSuchStep("run %s changes no code, so it cannot be forked", id)
	}
	for _, each := range slices.Backward(last.GetRun().GetPlans()) {
		if plan == 0 && each.GetApproved() {
			plan = each.GetNumber()
		}
	}
	var chosen uint32
	for _, attempt := range last.GetRun().GetAttempts() {
		if attempt.GetPlan() == plan && attempt.GetChosen() {
			chosen = attempt.GetNumber()
		}
	}
	seen := map[string]bool{}
	for message, err := range g.Bus.Since(ctx, bus.StateSubject(id), 0) {
		if err != nil {
			return nil, err
		}
		record := new(pb.Record)
		if err := g.Bus.Decode(ctx, message.Data, record); err != nil {
			return nil, err
		}
		for _, job := range runs.Jobs(record) {
			attempt := runs.JobAttempt(job.GetId())
			executesPlan := job.GetKind() == pb.JobKind_JOB_KIND_EXECUTE && runs.Plan(record.GetRun()).GetNumber() == plan
			counts := start || attempt == 0 || attempt == chosen
			if executesPlan && counts && !seen[job.GetId()] {
				seen[job.GetId()] = true
				records = append(records, runs.ForJob(record, job.GetId()))
			}
		}
	}
	switch {
	case plan == 0:
		return nil, noSuchStep("run %s has no approved plan to fork", id)
	case len(records) == 0:
		return nil, noSuchStep("run %s has not carried out plan %d, or has chosen no attempt at it", id, plan)
	}
	return records, nil
}

// throughStep cuts a conversation where a step ends, or gives nil if it never does. It also gives the steps up to there.
func throughStep(entries []*pb.Entry, step uint32) (kept []*pb.Entry, finished []*pb.StepResult) {
	var open []*pb.ToolCall
	for i, entry := range entries {
		if reply := entry.GetReply(); reply != nil {
			open = reply.GetCalls()
		} else if entry.GetToolResult() != nil && len(open) > 0 {
			open = open[1:]
		}
		result := entry.GetToolResult().GetStep()
		// A job's last step ends it, and so has no tool result yet.
		if steps := entry.GetResult().GetExecution().GetSteps(); len(steps) > len(finished) && len(open) > 0 {
			result = steps[len(steps)-1]
			entry = &pb.Entry{Time: entry.GetTime(), Body: &pb.Entry_ToolResult{ToolResult: &pb.ToolResult{
				CallId: open[0].GetId(), Text: fmt.Sprintf("Step %d is finished.", result.GetNumber()), Step: result,
			}}}
		}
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
