package ui

import (
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// List shows one line for each run.
func (s *Screen) List(all []*pb.Run) {
	labelled := slices.ContainsFunc(all, func(run *pb.Run) bool { return Labels(run) != "" })
	rows := [][]string{{"ID", "STATE", "CREATED", "LABELS", "TASK"}}
	for _, run := range all {
		rows = append(rows, []string{
			run.GetId(), Remark(report.State(run)), run.GetCreateTime().AsTime().Local().Format("Jan _2 15:04"),
			s.cell(Labels(run)), prose.Line(run.GetSpec().GetTask()),
		})
	}
	if !labelled {
		const labelsColumn = 3
		for i := range rows {
			rows[i] = slices.Delete(rows[i], labelsColumn, labelsColumn+1)
		}
	}
	for _, line := range columns(rows) {
		s.Brief(line)
	}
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

// cell keeps one column from pushing the others off a terminal.
func (s *Screen) cell(text string) string {
	if s.Live {
		return ansi.Truncate(text, s.width()/3, "…")
	}
	return text
}

// columns lines up rows of cells, of which the first is the heading.
func columns(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	lines := make([]string, len(rows))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	lines[0] = Faint(lines[0])
	return lines
}
