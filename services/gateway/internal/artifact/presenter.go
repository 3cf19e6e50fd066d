// Package artifact makes what people read of a run from what is stored: the text of an approval, its evidence and its trajectory.
// It stores nothing, so any gateway makes the same.
package artifact

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

// A Presenter writes the text of approvals.
type Presenter struct {
	Blobs interface {
		Head(ctx context.Context, blob *pb.Blob, n int) ([]byte, error)
	}
}

// Present fills in the text of the approval that waits, if one does.
func (p Presenter) Present(ctx context.Context, run *pb.Run) (err error) {
	approval := run.GetApproval()
	if approval == nil {
		return nil
	}
	var patchStart, interdiffStart []byte
	if approval.GetGate() == pb.Gate_GATE_DIFF {
		patchStart, err = p.Blobs.Head(ctx, run.GetDiff().GetPatch(), report.MaxShownPatch)
		if err != nil {
			return err
		}
		interdiffStart, err = p.Blobs.Head(ctx, run.GetDiff().GetSinceLast().GetPatch(), report.MaxShownInterdiff)
		if err != nil {
			return err
		}
	}
	approval.Text = report.Approval(run, patchStart, interdiffStart)
	return nil
}
