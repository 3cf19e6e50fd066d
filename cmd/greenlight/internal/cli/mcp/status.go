package mcp

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxGateText is how much of a gate's text a result holds. The person who approves reads all of it, elsewhere.
const maxGateText = 16 << 10

// A runStatus is where a run stands, in as few tokens as will do.
type runStatus struct {
	RunID      string    `json:"run_id"`
	State      string    `json:"state"`
	Reason     string    `json:"reason,omitempty"`
	Conclusion string    `json:"conclusion,omitempty" jsonschema:"of verify: passed, failed or needs_person"`
	Verdict    string    `json:"verdict,omitempty"`
	Summary    string    `json:"summary,omitempty" jsonschema:"what was done, or the answer to a question"`
	Branch     string    `json:"branch,omitempty"`
	Question   string    `json:"question,omitempty"`
	Approval   *approval `json:"approval,omitempty"`
	Link       string    `json:"link,omitempty" jsonschema:"where a person reads and answers; it signs nobody in"`
	Activity   []string  `json:"activity,omitempty"`
	Next       string    `json:"next,omitempty"`
}

type approval struct {
	ID   string `json:"approval_id"`
	Gate string `json:"gate" jsonschema:"plan, paths or diff"`
	Text string `json:"text"`
}

func (c *call) describe(ctx context.Context, run *pb.Run) runStatus {
	status := runStatus{
		RunID:    run.GetId(),
		State:    runs.Word(run.GetState(), "RUN_STATE_"),
		Reason:   run.GetReason(),
		Branch:   run.GetBranch(),
		Question: run.GetQuestion(),
		Next:     nextStep(run),
	}
	if run.GetConclusion() != pb.Conclusion_CONCLUSION_UNSPECIFIED {
		status.Conclusion = runs.Word(run.GetConclusion(), "CONCLUSION_")
	}
	if runs.Waiting(run) {
		status.Link = c.link(ctx, run.GetId())
	}
	if pending := run.GetApproval(); pending != nil { // whose text has the verdict and the summary
		status.Approval = &approval{ID: pending.GetId(), Gate: runs.Word(pending.GetGate(), "GATE_"), Text: gateText(pending)}
		return status
	}
	status.Summary = run.GetSummary()
	if run.GetVerdict() != nil && !runs.Working(run) {
		status.Verdict = strings.Join(append(report.Verdict(run.GetVerdict()), failures(run.GetVerdict())...), "\n")
	}
	return status
}

func gateText(pending *pb.Approval) string {
	text := strings.Join(pending.GetText(), "\n")
	if len(text) <= maxGateText {
		return text
	}
	return strings.ToValidUTF8(text[:maxGateText], "") + "\n[Cut here. The link has all of it, and get_diff all of a diff.]"
}

// failures say why the checks failed, which is what a caller needs to mend its change.
func failures(verdict *pb.Verdict) (lines []string) {
	const mostTests, longestText = 5, 1500
	if verdict.GetOutcome() != pb.Outcome_OUTCOME_FAILED {
		return nil
	}
	end := func(text string) string { return strings.ToValidUTF8(text[max(0, len(text)-longestText):], "") }
	if setup := verdict.GetChecks().GetSetupFailure(); setup != "" {
		lines = append(lines, end(setup))
	}
	for _, check := range verdict.GetChecks().GetResults() {
		if runs.Passed(check) {
			continue
		}
		lines = append(lines, fmt.Sprintf("`%s` %s", check.GetCommand(), runs.Ending(check)))
		failed := check.GetFailures()
		for _, test := range failed[:min(len(failed), mostTests)] {
			lines = append(lines, test.GetName(), end(test.GetMessage()))
		}
		if len(failed) == 0 {
			lines = append(lines, end(check.GetOutput()))
		}
	}
	return lines
}

func nextStep(run *pb.Run) string {
	switch {
	case run.GetApproval() != nil:
		const form = "Only a person can approve. Give them the link, and tell them that `greenlight open %s` signs their browser in. " +
			"Then call get_run. To ask for changes, call revise_run."
		return fmt.Sprintf(form, run.GetId())
	case run.GetQuestion() != "":
		return "Answer with tell_run if you know, and otherwise ask your user."
	case runs.Waiting(run):
		return "Only a person can let it go on. Give them the link, or the command `greenlight continue " + run.GetId() + "`."
	case runs.Working(run):
		return "It is working. Call get_run to wait for it."
	case run.GetBranch() != "":
		return "Call fetch_branch, unless the repository has the branch already."
	}
	return ""
}
