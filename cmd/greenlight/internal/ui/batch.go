package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// TaskOutcome is where a task of a batch stands.
func TaskOutcome(task *batch.Task) string {
	switch {
	case task.Run != nil:
		return report.StateName(task.Run.GetState())
	case task.Refused:
		return "refused"
	}
	return "not started"
}

// A Progress follows a batch: with a table of the tasks at work on a terminal, and elsewhere with a line for each change.
type Progress struct {
	Screen *Screen
	shown  map[*batch.Task]string
}

// Show tells what has changed since it was last called.
func (p *Progress) Show(b *batch.Batch) {
	first := p.shown == nil
	if first {
		p.shown = map[*batch.Task]string{}
	}
	var working []*batch.Task
	for _, task := range b.Tasks {
		outcome := TaskOutcome(task)
		atWork := runs.Working(task.Run)
		if atWork {
			working = append(working, task)
		}
		if p.shown[task] != outcome && !first && (!atWork || !p.Screen.Live) {
			cells := p.Screen.taskRow(task)
			cells = []string{cells[0], cells[1], cells[2], cells[5]} // all but the tokens and the cost
			cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
			p.Screen.Brief(strings.Join(cells, "  "))
		}
		p.shown[task] = outcome
	}
	table := columns(p.Screen.taskRows(working))
	p.Screen.Status(append(table, tally(b))...)
}

// Batch shows the outcome and the cost of every task.
func (s *Screen) Batch(b *batch.Batch) {
	s.table(s.taskRows(b.Tasks))
	s.Prose(tally(b))
}

func (s *Screen) taskRows(tasks []*batch.Task) [][]string {
	rows := [][]string{{"TASK", "RUN", "OUTCOME", "TOKENS", "COST", "DETAIL"}}
	for _, task := range tasks {
		rows = append(rows, s.taskRow(task))
	}
	return rows
}

func (s *Screen) taskRow(task *batch.Task) []string {
	id := s.cell(prose.Line(task.ID))
	run := task.Run
	if run == nil {
		return []string{id, "-", Yellow(TaskOutcome(task)), "-", "-", prose.Line(task.Note)}
	}
	used := run.GetUsage()
	cost := "-"
	detail := cmp.Or(task.Note, run.GetReason(), run.GetSpec().GetTask())
	if used.GetCost() > 0 {
		cost = fmt.Sprintf("$%.4f", used.GetCost())
	}
	tokens := used.GetInputTokens() + used.GetOutputTokens()
	return []string{id, run.GetId(), Colour(run)(TaskOutcome(task)), fmt.Sprint(tokens), cost, prose.Line(detail)}
}

// Delivered is a succeeded run's result in a few words.
func Delivered(run *pb.Run) string {
	if run.GetBranch() == "" {
		return "nothing to change"
	}
	verdict := runs.Words(run.GetVerdict().GetOutcome(), "OUTCOME_")
	return verdict + ": " + cmp.Or(run.GetDelivery().GetPullRequestUrl(), run.GetBranch())
}

func tally(b *batch.Batch) string {
	var outcomes []string
	counts := map[string]int{}
	for _, task := range b.Tasks {
		outcome := TaskOutcome(task)
		counts[outcome]++
		if counts[outcome] == 1 {
			outcomes = append(outcomes, outcome)
		}
	}
	for i, outcome := range outcomes {
		outcomes[i] = fmt.Sprint(counts[outcome], " ", outcome)
	}
	usage := b.Status.GetUsage()
	text := Bold(strings.Join(outcomes, ", ")) + "  " + report.Spent(usage)
	if budget := budgetText(b.Status); budget != "" {
		text += ", of a budget of " + budget
	}
	if n := int(b.Status.GetCounts().GetOtherRuns()); n > 0 {
		text += ", with " + prose.Count(n, "other run") + " of this batch"
	}
	return text
}

func budgetText(b *pb.Batch) string {
	var parts []string
	budget := b.GetSettings().GetBudget()
	if budget.GetCost() > 0 {
		parts = append(parts, fmt.Sprintf("$%g", budget.GetCost()))
	}
	if budget.GetTokens() > 0 {
		parts = append(parts, fmt.Sprint(budget.GetTokens(), " tokens"))
	}
	return strings.Join(parts, " and ")
}

// Batches shows one line for each batch.
func (s *Screen) Batches(all []*pb.Batch) {
	rows := [][]string{{"BATCH", "TENANT", "STATE", "STARTED", "SUCCEEDED", "SPENT", "BUDGET", "DETAIL"}}
	for _, b := range all {
		counts, usage := b.GetCounts(), b.GetUsage()
		started := fmt.Sprintf("%d of %d", counts.GetTasks()-counts.GetNotStarted()-counts.GetRefused(), counts.GetTasks())
		spent := fmt.Sprint(usage.GetInputTokens()+usage.GetOutputTokens(), " tokens")
		if usage.GetCost() > 0 {
			spent = fmt.Sprintf("$%.2f", usage.GetCost())
		}
		rows = append(rows, []string{
			s.cell(prose.Line(b.GetName())), prose.Line(b.GetTenant()), runs.Words(b.GetState(), "BATCH_STATE_"),
			started, fmt.Sprint(counts.GetSucceeded()), spent, cmp.Or(budgetText(b), "-"), prose.Line(b.GetReason()),
		})
	}
	s.table(rows)
}
