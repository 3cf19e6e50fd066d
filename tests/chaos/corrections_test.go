package chaos

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// A corrected run gets a patch at its first diff gate, and feedback for the executor at its second.
const (
	patchToLog = "--- a/log\n+++ b/log\n@@ -3 +3,2 @@\n done\n+patched\n"
	feedback   = "Add a line to the log."
)

// feedbackReplies are the executor's to that feedback, which follow those with which it finished the plan.
var feedbackReplies = []modeltest.Reply{modeltest.Command("echo mended >> log; sleep 0.2"), modeltest.Finish("done", "Mended.")}

// wantsCorrection reports whether the user corrects the diff that waits, in place of approving it.
func (u *user) wantsCorrection(run *pb.Run) bool {
	return u.corrects && run.GetApproval().GetGate() == pb.Gate_GATE_DIFF && len(run.GetRevisions()) < 3
}

func (u *user) correct(run *pb.Run) error {
	approval := run.GetApproval().GetId()
	isFirst := len(run.GetRevisions()) == 1
	err := u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) (err error) {
		if isFirst {
			seen := &pb.PatchRunRequest_ApprovalId{ApprovalId: approval}
			_, err = api.PatchRun(ctx, &pb.PatchRunRequest{RunId: u.id, Seen: seen, Patch: []byte(patchToLog)})
		} else {
			_, err = api.Revise(ctx, &pb.ReviseRequest{RunId: u.id, ApprovalId: approval, Message: feedback, KeepPlan: true})
		}
		return err
	})
	u.mu.Lock()
	defer u.mu.Unlock()
	u.answers[approval] = pb.Answer_ANSWER_REVISE
	if isFirst && run.GetSummary() != summary {
		u.lostSummaries++
	}
	return err
}
