package report

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxNoticeQuote is how many columns of a task or a name a notice quotes.
const maxNoticeQuote = 80

// chatMarkup replaces what could end a code span, and what Slack reads as a link or a mention even inside one.
var chatMarkup = strings.NewReplacer("`", "'", "<", "‹", ">", "›")

// Notice says in one sentence, which is safe to post in a chat, that a run waits or has ended.
// It holds nothing of the repository, and none of a model's words.
func Notice(run *pb.Run) string {
	return fmt.Sprintf("Run %s by %s %s: %s", run.GetId(), chatQuote(run.GetSubmitter()), news(run), chatQuote(taskLine(run)))
}

func chatQuote(text string) string {
	return "`" + ansi.Truncate(chatMarkup.Replace(prose.Line(text)), maxNoticeQuote, "…") + "`"
}

func news(run *pb.Run) string {
	gate := run.GetApproval().GetGate()
	switch {
	case gate == pb.Gate_GATE_PLAN:
		return "waits for approval of its plan"
	case gate == pb.Gate_GATE_PATHS:
		return "asks to change more paths"
	case gate == pb.Gate_GATE_DIFF && len(run.GetVerdict().GetRisks()) > 0:
		return "waits for approval of its diff, which has " + prose.Count(len(run.GetVerdict().GetRisks()), "risk")
	case gate == pb.Gate_GATE_DIFF:
		return "waits for approval of its diff"
	case run.GetQuestion() != "":
		return "has a question"
	case runs.Waiting(run):
		return "needs attention"
	}
	return "has ended (" + State(run).Text + ")"
}
