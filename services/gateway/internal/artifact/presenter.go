// Package artifact makes what people read of a run from what is stored: the text of an approval, its evidence and its trajectory.
// It stores nothing, so any gateway makes the same.
package artifact

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxShownPatch is how much of a diff an approval's text holds.
const maxShownPatch = 64 << 10

// A Presenter writes the text of approvals.
type Presenter struct {
	Blobs interface {
		Head(ctx context.Context, blob *pb.Blob, n int) ([]byte, error)
	}
}

// Present fills in the text of the approval that waits, if one does.
func (p Presenter) Present(ctx context.Context, run *pb.Run) (err error) {
	approval := run.GetApproval()
	switch approval.GetGate() {
	case pb.Gate_GATE_PLAN:
		approval.Text = runs.PlanText(run, runs.Plan(run))
	case pb.Gate_GATE_PATHS:
		approval.Text = runs.RequestText(approval.GetRequest())
	case pb.Gate_GATE_DIFF:
		approval.Text, err = p.diffText(ctx, run)
	case pb.Gate_GATE_UNSPECIFIED:
	}
	return err
}

func (p Presenter) diffText(ctx context.Context, run *pb.Run) ([]string, error) {
	patch := run.GetDiff().GetPatch()
	start, err := p.Blobs.Head(ctx, patch, maxShownPatch)
	if err != nil {
		return nil, err
	}
	shown := prose.Visible(strings.TrimSuffix(string(start), "\n"))
	lines := append(runs.DiffText(run), "")
	lines = append(lines, strings.Split(shown, "\n")...)
	if patch.GetSize() > maxShownPatch {
		notice := fmt.Sprintf("That was the first %d of %d KiB. `greenlight diff %s` or DownloadArtifact gives all.",
			maxShownPatch/1024, patch.GetSize()/1024+1, run.GetId())
		lines = append(lines, "", notice)
	}
	return lines, nil
}
