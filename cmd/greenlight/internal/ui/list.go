package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// wideList is the least width at which a terminal gets a list's full columns.
const wideList = 130

// List shows one line for each run.
func (s *Screen) List(all []*pb.Run) {
	rows := s.fullRows(all)
	if s.Live && s.width() < wideList {
		rows = narrowRows(all, s.width(), time.Now())
	}
	s.table(rows)
}

func (s *Screen) fullRows(all []*pb.Run) [][]string {
	rows := [][]string{{"ID", "STATE", "CREATED", "SUBMITTER", "REPOSITORY", "LABELS", "TASK"}}
	for _, run := range all {
		rows = append(rows, []string{
			run.GetId(), Remark(report.State(run)), run.GetCreateTime().AsTime().Local().Format("Jan _2 15:04"),
			s.cell(submitter(run)), s.cell(repository(run)), s.cell(Labels(run)), prose.Line(run.GetSpec().GetTask()),
		})
	}
	labelled := slices.ContainsFunc(all, func(run *pb.Run) bool { return Labels(run) != "" })
	if !labelled {
		const labelsColumn = 5
		for i := range rows {
			rows[i] = slices.Delete(rows[i], labelsColumn, labelsColumn+1)
		}
	}
	return rows
}

// shortStates stand for the states whose names would crowd out the task.
var shortStates = map[pb.RunState]string{
	pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL: "plan waits",
	pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL: "diff waits",
	pb.RunState_RUN_STATE_NEEDS_ATTENTION:        "attention",
}

// narrowRows leave the task at least a quarter of 80 columns. The labels follow it, as far as they fit.
func narrowRows(all []*pb.Run, width int, now time.Time) [][]string {
	rows := [][]string{{"ID", "STATE", "AGE", "BY", "REPO", "TASK"}}
	for _, run := range all {
		task := prose.Line(run.GetSpec().GetTask())
		if labels := Labels(run); labels != "" {
			task += "  " + Faint(labels)
		}
		state := report.State(run)
		state.Text = cmp.Or(shortStates[run.GetState()], state.Text)
		rows = append(rows, []string{
			run.GetId(), Remark(state), age(now.Sub(run.GetCreateTime().AsTime())),
			ansi.Truncate(submitter(run), width/8, "…"), ansi.Truncate(repository(run), width/6, "…"),
			task,
		})
	}
	return rows
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Hour:
		return fmt.Sprintf("%dm", max(0, d/time.Minute))
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/day)
	}
}

func submitter(run *pb.Run) string {
	if run.GetSubmitter() == runs.Operator {
		return "operator"
	}
	return cmp.Or(prose.Line(run.GetSubmitter()), "-")
}

// repository is the last part of the folder or the URL that a run came from.
func repository(run *pb.Run) string {
	origin := strings.TrimSuffix(strings.TrimRight(run.GetSource().GetOrigin(), "/"), ".git")
	origin = strings.TrimRight(origin, "/")
	name := origin[strings.LastIndexAny(origin, "/:")+1:]
	return cmp.Or(prose.Line(name), "-")
}

// Waiting is one line about a run that has come to wait, for a log.
func Waiting(run *pb.Run) string {
	return strings.Join([]string{
		run.GetUpdateTime().AsTime().Local().Format("Jan _2 15:04:05"), run.GetId(), Remark(report.State(run)),
		submitter(run), repository(run), prose.Line(run.GetSpec().GetTask()),
	}, "  ")
}

// Labels are those of a run that mean something to a person.
func Labels(run *pb.Run) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(run.GetSpec().GetLabels())) {
		if key != runs.DigestLabel {
			pairs = append(pairs, key+"="+run.GetSpec().GetLabels()[key])
		}
	}
	return prose.Line(strings.Join(pairs, ","))
}
