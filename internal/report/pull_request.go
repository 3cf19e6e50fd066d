package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// pullRequestWidth is the column at which a pull request's text is wrapped.
const pullRequestWidth = 110

// PullRequest is a run in Markdown. All that the model wrote is inside code fences, where no Markdown takes effect.
func PullRequest(run *pb.Run) string {
	return section("Summary", 8000, prose.Indented("", run.GetSummary())) +
		section("Plan", 24000, approvedPlans(run)) +
		section("Verdict", 12000, Verdict(run.GetVerdict())) +
		section("Approved", 4000, approvals(run)) +
		fmt.Sprintf("Greenlight run `%s`, tree `%s`.\n", run.GetId(), run.GetDiff().GetTree())
}

// section quotes lines under a heading, and leaves out their middle if they pass maxBytes.
func section(heading string, maxBytes int, lines []string) string {
	text := wrap(ansi.Wordwrap, strings.Join(lines, "\n"), pullRequestWidth)
	quoted := prose.Quote(maxBytes, defuse(text))
	return fmt.Sprintf("### %s\n\n%s\n\n", heading, strings.ToValidUTF8(quoted, ""))
}

func approvedPlans(run *pb.Run) (lines []string) {
	for _, plan := range run.GetPlans() {
		if plan.GetApproved() {
			lines = append(lines, Plan(run, plan)...)
		}
	}
	return lines
}

func approvals(run *pb.Run) (lines []string) {
	for _, decision := range run.GetDecisions() {
		if decision.GetAnswer() == pb.Answer_ANSWER_APPROVE {
			at := decision.GetTime().AsTime().Format(time.RFC3339)
			lines = append(lines, fmt.Sprintf("%s by %s at %s", decision.GetApprovalId(), decision.GetActor(), at))
		}
	}
	return lines
}
