package machine

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// noteShownDiff keeps the diff that the next one is compared with, as a run leaves a diff gate at which it has waited.
// A gate that closes with no answer, as for a merge, may never have been read, so it does not replace an earlier one.
func (t *transition) noteShownDiff(before *pb.Run) {
	gate := before.GetApproval()
	left := gate.GetGate() == pb.Gate_GATE_DIFF && gate.GetId() != t.Run.GetApproval().GetId()
	answered := left && runs.DecisionOn(t.Run, gate.GetId()) != nil
	if answered || left && t.GetShownDiff() == nil {
		t.ShownDiff = &pb.ShownDiff{
			ApprovalId: gate.GetId(),
			Revision:   uint32(len(before.GetRevisions())),
			Base:       before.GetSource().GetBase(),
			Patch:      before.GetDiff().GetPatch(),
		}
	}
	since := t.Run.GetDiff().GetSinceLast()
	if since != nil && since.GetFrom().GetApprovalId() != t.GetShownDiff().GetApprovalId() {
		t.Run.Diff.SinceLast = nil
	}
}
