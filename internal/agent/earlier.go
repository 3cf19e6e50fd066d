package agent

import (
	"fmt"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// EarlierText tells of the runs that a follow-up builds on, oldest first.
func (f Facts) EarlierText() string {
	var parts []string
	for _, run := range f.GetEarlier() {
		if run.GetSkipped() > 0 {
			parts = append(parts, fmt.Sprintf("[%s left out]", prose.Count(int(run.GetSkipped()), "task")))
		}
		const form = "Commit %.10s\nTask: %s\nPlan: %s\nSummary: %s"
		parts = append(parts, fmt.Sprintf(form, run.GetCommit(), run.GetTask(), run.GetPlans(), run.GetSummary()))
	}
	return strings.Join(parts, "\n\n")
}
