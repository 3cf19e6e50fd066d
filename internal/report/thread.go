package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// These are the comments on a forge, in Markdown. All that a model or a repository wrote is inside code fences.

// maxGateComment is in bytes. With a verification beside it, the comment stays below what GitHub takes.
const maxGateComment = 44000

// ThreadStatus says where a change stands, with all there is to read at its gate. page is its address on the review page, or empty.
func ThreadStatus(run *pb.Run, page string) string {
	text := threadHeading("Run", run, page)
	switch {
	case run.GetApproval() != nil:
		return text + gateComment(run) + answers(run)
	case run.GetQuestion() != "":
		return text + textSection("Question", 8000, run.GetQuestion()) + answers(run)
	case runs.Waiting(run):
		return text + textSection("Why", 8000, run.GetReason()) + answers(run)
	case !runs.Final(run):
		return text + planSoFar(run) + "Steer it with `/greenlight tell TEXT`, or stop it with `/greenlight cancel`.\n"
	case !isPublished(run):
		return text + textSection("Why", 8000, run.GetReason()+"\n"+run.GetSummary())
	}
	return text + delivered(run) + "\n\n" +
		textSection("Summary", 8000, run.GetSummary()) +
		section("Verdict", 12000, Verdict(run.GetVerdict())) +
		section("Approved", 4000, approvals(run))
}

func threadHeading(kind string, run *pb.Run, page string) string {
	name := "`" + run.GetId() + "`"
	if page != "" {
		name = "[" + name + "](" + page + ")"
	}
	return fmt.Sprintf("## %s %s: %s\n\n", kind, name, State(run).Text)
}

func planSoFar(run *pb.Run) string {
	lines := approvedPlans(run)
	if len(lines) == 0 {
		return ""
	}
	return section("Approved plan", 24000, lines)
}

// isPublished goes by the state too, as a run can be cancelled between its commit and its push.
func isPublished(run *pb.Run) bool {
	return run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && run.GetDelivery() != nil
}

func delivered(run *pb.Run) string {
	delivery := run.GetDelivery()
	if run.GetFollowUp() != nil {
		return fmt.Sprintf("It added the commit %s.", delivery.GetCommit())
	}
	return fmt.Sprintf("The pull request is %s.", delivery.GetPullRequestUrl())
}

// gateComment quotes an approval's text exactly, and says so if that is not all of it.
func gateComment(run *pb.Run) string {
	lines, omission := publicText(run)
	size := 0
	for i, line := range lines {
		size += len(line) + 1
		if size > maxGateComment {
			lines, omission = lines[:i], "That is only the start, as the rest does not fit in a comment."
			break
		}
	}
	text := fenceWrapped(lines)
	patchAt := slices.IndexFunc(lines, func(line string) bool { return KindOf(line) == PatchStart })
	if patchAt >= 0 {
		text = fenceWrapped(lines[:patchAt]) + fence("diff", strings.Join(lines[patchAt:], "\n"))
	}
	if omission == "" {
		return text
	}
	const advice = "**%s** Before you approve, read it on the review page, or with `greenlight show %s` and `greenlight diff %[2]s`.\n\n"
	return text + fmt.Sprintf(advice, omission, run.GetId())
}

// publicText is an approval's text, less the code that is not for everyone who can read the thread.
func publicText(run *pb.Run) (lines []string, omission string) {
	lines = slices.Clone(run.GetApproval().GetText())
	switch {
	case run.GetApproval().GetGate() != pb.Gate_GATE_DIFF:
		return lines, ""
	case run.GetVerdict().GetMayHoldSecret():
		withoutCode := proto.CloneOf(run)
		withoutCode.Verdict.HunkProof = nil
		return Diff(withoutCode), "The diff is left out, as it may hold a secret."
	}
	// The patch since the last gate would show a secret that has just been taken out. The whole diff follows it anyway.
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, quoteLabel) }), ""
}

// answers are the comments by which a run that waits goes on.
func answers(run *pb.Run) string {
	code := run.GetApproval().GetId()
	switch {
	case code != "":
		const others = "Or answer with `/greenlight revise %s WHAT TO CHANGE`, or `/greenlight reject %[1]s`.\n"
		return "To approve exactly this, comment:\n\n" + fence("", "/greenlight approve "+code) + fmt.Sprintf(others, code)
	case run.GetQuestion() != "":
		return "Answer with `/greenlight answer TEXT`.\n"
	}
	return "Go on with `/greenlight continue`, and any advice after it. Or stop with `/greenlight cancel`.\n"
}

// ThreadVerification says where the verification of a pull request's commit stands.
func ThreadVerification(run *pb.Run, page string) string {
	text := threadHeading("Verification", run, page) + fmt.Sprintf("Of the commit %s.\n\n", run.GetRange().GetHead())
	switch {
	case !runs.Final(run):
		return text
	case run.GetVerdict() == nil:
		return text + textSection("No verdict", 6000, run.GetReason())
	}
	text += section("Verdict", 8000, Verdict(run.GetVerdict()))
	if lines := failures(run.GetVerdict().GetChecks()); len(lines) > 0 {
		text += section("Failures", 6000, lines)
	}
	return text
}

// ThreadNews is the short comment that tells people of a run that waits or has ended. status is the address of the long one.
func ThreadNews(run *pb.Run, status string) string {
	switch {
	case runs.VerifiesOnly(run.GetSpec()):
		return fmt.Sprintf("Verification of %s: **%s**. [Details](%s).\n", run.GetRange().GetHead(), State(run).Text, status)
	case run.GetQuestion() != "":
		question := textSection("Question", 2000, run.GetQuestion())
		return fmt.Sprintf("Run `%s` %s.\n\n", run.GetId(), news(run)) + question + answers(run)
	case runs.Waiting(run):
		return fmt.Sprintf("Run `%s` %s. [Read it here](%s). ", run.GetId(), news(run), status) + answers(run)
	case isPublished(run):
		return fmt.Sprintf("Run `%s` has succeeded. %s\n", run.GetId(), delivered(run))
	}
	return fmt.Sprintf("Run `%s` %s. [Details](%s).\n", run.GetId(), news(run), status)
}

// ThreadQuote is a sentence of Greenlight's, and then text that is not.
func ThreadQuote(sentence, text string) string {
	const maxBytes = 1500
	quoted := prose.Quote(maxBytes, wrap(ansi.Wordwrap, prose.Visible(text), markdownWidth))
	return sentence + "\n\n" + strings.ToValidUTF8(quoted, "") + "\n"
}
