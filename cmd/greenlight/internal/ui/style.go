package ui

import (
	"charm.land/lipgloss/v2"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

func paint(style lipgloss.Style) func(...string) string {
	return style.TabWidth(lipgloss.NoTabConversion).Render
}

// Styles. Each takes one line of text that is already safe to show.
var (
	Bold   = paint(lipgloss.NewStyle().Bold(true))
	Faint  = paint(lipgloss.NewStyle().Faint(true))
	Green  = paint(lipgloss.NewStyle().Foreground(lipgloss.Green))
	Red    = paint(lipgloss.NewStyle().Foreground(lipgloss.Red))
	Yellow = paint(lipgloss.NewStyle().Foreground(lipgloss.Yellow))
	Cyan   = paint(lipgloss.NewStyle().Foreground(lipgloss.Cyan))
)

// Colour is the style for a run's state.
func Colour(run *pb.Run) func(...string) string { return styleOf(report.State(run).Tone) }

// Remark shows a few words in the colour of their tone.
func Remark(remark report.Remark) string { return styleOf(remark.Tone)(remark.Text) }

func styleOf(tone report.Tone) func(...string) string {
	switch tone {
	case report.Good:
		return Green
	case report.Warn:
		return Yellow
	case report.Bad:
		return Red
	default:
		return Cyan
	}
}
