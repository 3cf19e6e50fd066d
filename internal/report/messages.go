package report

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

const unreadLabel = "Not read: "

// Unread warns, at a gate, of the messages that came too late for what waits there. It is nil if there are none.
func Unread(run *pb.Run) []string {
	unread := runs.Unread(run)
	if len(unread) == 0 {
		return nil
	}
	count := prose.Count(len(unread), "message")
	lines := []string{fmt.Sprintf("%s%s came too late for the model that made this, so a person must decide", unreadLabel, count)}
	for _, message := range unread {
		lines = append(lines, fmt.Sprintf("  %d. %s", message.GetNumber(), prose.Line(message.GetText())))
	}
	if run.GetApproval().GetGate() == pb.Gate_GATE_DIFF {
		return append(lines, "  Revise to have that acted on. Approving delivers the diff as it is.")
	}
	return append(lines, "  Whether you approve or revise, the next model reads that first.")
}
