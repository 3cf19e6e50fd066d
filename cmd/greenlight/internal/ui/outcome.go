package ui

import (
	"cmp"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// Outcome says where a run stands, and what a person can do next.
func (s *Screen) Outcome(run *pb.Run) {
	id := run.GetId()
	if findings := report.Findings(run); findings != nil {
		s.Print("", Bold("Findings"))
		s.Prose(findings...)
	}
	spent := report.SpentBy(run, run.GetUsage(), run.GetUsage().GetDuration().AsDuration())
	s.Print("", Colour(run)(Bold(stateHeading(run)))+"  "+Faint(spent))
	if run.GetApproval() == nil && run.GetConclusion() == pb.Conclusion_CONCLUSION_UNSPECIFIED { // or else the verdict has said it
		s.Prose(prose.Indented("  ", run.GetReason())...)
	}
	switch {
	case run.GetApproval() != nil:
		if expiry := run.GetApproval().GetExpireTime(); expiry != nil {
			s.Print("  It is rejected if nobody answers by " + expiry.AsTime().Local().Format("Jan _2 15:04:05"))
		}
		pinned := id + " --approval " + run.GetApproval().GetId()
		s.Print(
			"  greenlight approve "+pinned,
			"  greenlight revise "+pinned+` -m "what should be different"`,
			"  greenlight reject "+pinned,
		)
	case runs.Waiting(run):
		if len(run.GetDiff().GetFiles()) > 0 {
			s.Print("  The work is kept: greenlight diff " + id)
		}
		s.Print(correctionHints(run)...)
		message := ` [-m "guidance"]`
		if run.GetQuestion() != "" {
			message = ` -m "your answer"`
		}
		s.Print("  greenlight continue "+id+message, "  greenlight cancel "+id)
	case run.GetState() == pb.RunState_RUN_STATE_CANCELLED && run.GetBranch() == "" && len(run.GetDiff().GetFiles()) > 0:
		s.Print("  The work is kept: greenlight diff " + id)
	case run.GetBranch() != "":
		s.Print(fmt.Sprintf("  commit %.10s for branch %s", run.GetDelivery().GetCommit(), prose.Line(run.GetBranch())))
	}
	for _, line := range report.Draft(run) {
		s.Print("  " + line)
	}
	if delivery := run.GetDelivery(); delivery.GetPushed() {
		s.Print("  " + prose.Line(cmp.Or(delivery.GetPullRequestUrl(), "pushed to "+run.GetSpec().GetPublish().GetUrl())))
	}
}

// stateHeading is a run's state with a capital letter.
func stateHeading(run *pb.Run) string {
	state := report.State(run).Text
	return strings.ToUpper(state[:1]) + state[1:]
}

// Glance is a run's verdict and the size of its diff, in a few words.
func Glance(run *pb.Run) string {
	text := Remark(report.Outcome(run.GetVerdict()))
	if n := len(runs.Unread(run)); n > 0 {
		text += " · " + Yellow(prose.Count(n, "message")+" not read")
	}
	if n := len(run.GetVerdict().GetRisks()); n > 0 {
		text += " · " + Yellow(prose.Count(n, "risk"))
	}
	text += " · " + prose.Count(len(run.GetDiff().GetFiles()), "file")
	if since := report.SinceLast(run); since != "" {
		text += " · " + since
	}
	return text
}
