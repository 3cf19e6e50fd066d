package store

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// AtRevision gives a state in which a revision was a run's work, or nil if there is none.
// That is the last at its diff gate, which has its summary, or else the one in which it was judged.
func (r *Runs) AtRevision(ctx context.Context, run *pb.Run, number uint32) (found *pb.Record, err error) {
	revision := runs.Revision(run, number)
	if revision == nil {
		return nil, nil
	}
	for state, err := range r.States(ctx, run.GetId()) {
		if err != nil {
			return nil, err
		}
		then := state.Record.GetRun()
		if len(then.GetRevisions()) > int(number) {
			break
		}
		atGate := then.GetApproval().GetGate() == pb.Gate_GATE_DIFF
		if runs.Holds(then, revision) && (found == nil || atGate) {
			found = state.Record
		}
	}
	return found, nil
}
