package agent

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Every job stores its prompt and pays for it. So a prompt tells of only so much history, however often a run is revised.
const (
	recentPlans  = 10
	feedbackSize = 4000
)

// RecentPlans are those that a prompt gives in full.
func (f Facts) RecentPlans() []*pb.Plan {
	plans := f.GetPlans()
	return plans[max(0, len(plans)-recentPlans):]
}

// OlderPlans stands for the plans before those, and is empty if there are none. It keeps what the user said of them.
func (f Facts) OlderPlans() string {
	older := f.GetPlans()[:len(f.GetPlans())-len(f.RecentPlans())]
	if len(older) == 0 {
		return ""
	}
	text := fmt.Sprintf("# Plans 1 to %d\n\nThey are left out here. The work of those that were carried out is in the files.\n", len(older))
	var feedback []string
	said := map[string]bool{}
	for _, decision := range f.GetDecisions() {
		message := decision.GetMessage()
		if decision.GetAnswer() == pb.Answer_ANSWER_REVISE && !said[message] {
			said[message] = true
			feedback = append(feedback, "- "+message)
		}
	}
	if len(feedback) > 0 {
		text += "The user's feedback so far, oldest first:\n\n" + prose.Quote(feedbackSize, strings.Join(feedback, "\n")) + "\n"
	}
	return text
}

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
