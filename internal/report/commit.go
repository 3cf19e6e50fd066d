package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// commitWidth is the column at which a commit message is wrapped.
const commitWidth = 72

var markdownHeading = regexp.MustCompile(`^#+ `)

// Title heads a run's commit and pull request. It is the first line of the task: those are the user's words, and stay as they are.
func Title(run *pb.Run) string {
	first, _, _ := strings.Cut(strings.TrimSpace(run.GetSpec().GetTask()), "\n")
	first = markdownHeading.ReplaceAllString(first, "")
	subject := strings.TrimSuffix(prose.Line(first), ".")
	if len([]rune(subject)) > commitWidth {
		subject, _, _ = strings.Cut(wrap(ansi.Wrap, subject, commitWidth-3), "\n")
		subject += "..."
	}
	return cmp.Or(subject, "Carry out run "+run.GetId())
}

// wrap hides hyphens from a wrapper, which would break paths and flags at them.
func wrap(wrapper func(string, int, string) string, text string, width int) string {
	const nonBreakingHyphen = "\u2011"
	hidden := strings.ReplaceAll(text, "-", nonBreakingHyphen)
	wrapped := wrapper(hidden, width, "")
	return strings.ReplaceAll(wrapped, nonBreakingHyphen, "-")
}

// CommitMessage is the title, the model's summary, and trailers that name the run and its approver.
func CommitMessage(run *pb.Run, approval *pb.Decision) string {
	summary := prose.Visible(strings.TrimSpace(run.GetSummary()))
	body := defuse(wrap(ansi.Wordwrap, summary, commitWidth))
	text := strings.TrimSpace(Title(run) + "\n\n" + body)
	return fmt.Sprintf("%s\n\nGreenlight-Run: %s\nGreenlight-Approved-By: %s\n", text, run.GetId(), approval.GetActor())
}
