package report

import (
	"fmt"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxPullRequest is in bytes. GitHub takes no longer text.
const maxPullRequest = 65000

// PullRequest is a run in Markdown. All that the model wrote is inside code fences, where no Markdown takes effect.
func PullRequest(run *pb.Run) string {
	return closesIssue(run) + earlierWork(run) +
		textSection("Task", 4000, run.GetSpec().GetTask()) +
		textSection("Summary", 8000, run.GetSummary()) +
		section("Plan", 24000, approvedPlans(run)) +
		section("Verdict", 12000, Verdict(run.GetVerdict())) +
		section("Approved", 4000, approvals(run)) +
		footer(run) + "\n"
}

// WithFollowUp adds a follow-up to the text of a pull request, unless that has it. Where room is short, it adds only the footer.
func WithFollowUp(body string, run *pb.Run) string {
	if strings.Contains(body, footer(run)) {
		return body
	}
	heading := fmt.Sprintf("\n\n---\n\n## Follow-up %s\n\n", run.GetDelivery().GetCommit())
	sections := textSection("Task", 2000, run.GetSpec().GetTask()) +
		textSection("Summary", 3000, run.GetSummary()) +
		section("Verdict", 3000, Verdict(run.GetVerdict())) +
		section("Approved", 1000, approvals(run))
	for _, details := range []string{sections, ""} {
		longer := strings.TrimSpace(body) + heading + details + footer(run) + "\n"
		if len(longer) <= maxPullRequest {
			return longer
		}
	}
	return body
}

// closesIssue is in words that all three forges act on.
func closesIssue(run *pb.Run) string {
	issue := run.GetSpec().GetPublish().GetIssue()
	if issue == 0 {
		return ""
	}
	return fmt.Sprintf("Closes #%d\n\n", issue)
}

func footer(run *pb.Run) string {
	return fmt.Sprintf("Greenlight run `%s`, tree `%s`.", run.GetId(), run.GetDiff().GetTree())
}

// earlierWork is for a pull request that a follow-up opens, and that so has other commits too.
func earlierWork(run *pb.Run) string {
	var lines []string
	for _, earlier := range run.GetEarlier() {
		lines = append(lines, fmt.Sprintf("%.10s, of run %s", earlier.GetCommit(), earlier.GetRunId()))
		lines = append(lines, prose.Indented("  ", earlier.GetSummary())...)
	}
	if len(lines) == 0 {
		return ""
	}
	return section("Earlier commits", 6000, lines)
}

func approvedPlans(run *pb.Run) (lines []string) {
	for _, plan := range run.GetPlans() {
		if runs.InForce(plan) {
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
