package follow

import (
	"context"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// ShowDrift says how a run's work stands to its base branch, if the work waits for a person or is delivered.
func ShowDrift(ctx context.Context, screen *ui.Screen, c *client.Client, run *pb.Run) {
	drift := Drift(ctx, c, run)
	if drift != nil {
		screen.Drift(run, drift)
	}
}

// Drift is what ShowDrift shows, or nil.
func Drift(ctx context.Context, c *client.Client, run *pb.Run) *pb.Drift {
	if !HasWorkToMerge(run) {
		return nil
	}
	return checkout.Drift(ctx, c, run)
}

// HasWorkToMerge reports whether a run has a diff that waits for a person, or has delivered one.
func HasWorkToMerge(run *pb.Run) bool {
	atDiffGate := run.GetApproval().GetGate() == pb.Gate_GATE_DIFF
	return atDiffGate || stoppedWithWork(run) || run.GetDelivery() != nil
}

func stoppedWithWork(run *pb.Run) bool {
	isChange := run.GetSpec().GetKind() == pb.RunKind_RUN_KIND_CHANGE
	return isChange && run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION && len(run.GetDiff().GetFiles()) > 0
}

// showDriftAtEnd tells whoever has just seen a run deliver, or stop, that its base is not where it was, or may not be.
func showDriftAtEnd(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) {
	delivered := runs.Final(run) && run.GetDelivery() != nil
	stopped := stoppedWithWork(run) && run.GetDelivery() == nil // after a push that failed, the host would keep the user waiting again
	if !delivered && !stopped || runs.Upstream(run).GetBranch() == "" {
		return
	}
	drift := checkout.Drift(ctx, c, run)
	if drift.GetState() != pb.DriftState_DRIFT_STATE_UP_TO_DATE {
		a.Stderr.Drift(run, drift)
	}
}
