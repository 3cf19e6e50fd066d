package report

import (
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// These enclose a draft's text, so that what people write around it outlasts its replacement.
const (
	draftStart = "<!-- greenlight draft -->"
	draftEnd   = "<!-- end of greenlight draft -->"
)

const draftWarning = "**Nobody has approved this change.** A model wrote it, and it waits for a person. Read the diff before you merge it."

// DraftPullRequest is PullRequest for a diff that waits for approval.
func DraftPullRequest(run *pb.Run) string {
	var risks []string
	if run.GetVerdict().GetOutcome() != pb.Outcome_OUTCOME_PASSED {
		risks = append(risks, "- "+headline(run.GetVerdict()))
	}
	for _, risk := range run.GetVerdict().GetRisks() {
		risks = append(risks, "- "+prose.Line(risk))
	}
	if len(risks) == 0 {
		risks = []string{"None was found."}
	}
	return draftStart + "\n" + draftWarning + "\n\n" +
		section("Risks", 16000, append(risks, Unread(run)...)) +
		textSection("Task", 4000, run.GetSpec().GetTask()) +
		textSection("Summary", 8000, run.GetSummary()) +
		section("Plan", 12000, approvedPlans(run)) +
		section("Verdict", 12000, Verdict(run.GetVerdict())) +
		footer(run) + "\n" + draftEnd
}

// HoldsDraft reports whether a pull request's text is, or began as, a draft's.
func HoldsDraft(body string) bool { return strings.Contains(body, draftStart) }

// ReplaceDraft puts a text in the place of the draft's in a pull request. If people have removed that, it goes first.
func ReplaceDraft(body, text string) string {
	text = strings.TrimSpace(text)
	// The model's words can hold the marks too, but only between the real ones.
	start, end := strings.Index(body, draftStart), strings.LastIndex(body, draftEnd)
	switch {
	case strings.Contains(body, text):
		return body
	case start < 0 || end < start:
		return strings.TrimSpace(text + "\n\n" + body)
	}
	return body[:start] + text + body[end+len(draftEnd):]
}

// Draft says what of a run has gone out with no approval, until its approved work follows.
func Draft(run *pb.Run) (lines []string) {
	draft := run.GetDraft()
	if draft == nil || run.GetDelivery() != nil {
		return nil
	}
	isNewest := int(draft.GetRevision()) == len(run.GetRevisions())
	if isNewest && draft.GetProblem() != "" {
		lines = append(lines, "No draft pull request for this diff: "+prose.Line(draft.GetProblem()))
	}
	url := prose.Line(draft.GetPullRequestUrl())
	switch {
	case url == "" || draft.GetWithdrawn():
	case runs.Final(run):
		lines = append(lines, "Its draft pull request was left as it is, so close that: "+url)
	case isNewest && draft.GetProblem() == "":
		lines = append(lines, "Draft pull request, which nobody has approved: "+url)
	default:
		lines = append(lines, "The pull request of an earlier draft: "+url)
	}
	return lines
}
