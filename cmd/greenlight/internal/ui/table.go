package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// table shows rows of cells, of which the first is the heading. A terminal cuts what does not fit.
func (s *Screen) table(rows [][]string) {
	for _, line := range columns(rows) {
		s.Brief(line)
	}
}

// cell keeps one column from pushing the others off a terminal.
func (s *Screen) cell(text string) string {
	if s.Live {
		return ansi.Truncate(text, s.width()/6, "…")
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
