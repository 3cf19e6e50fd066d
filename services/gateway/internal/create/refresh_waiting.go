package create

import (
	"cmp"
	"context"
	"errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

func (r Refresher) refreshWaiting(
	ctx context.Context, caller access.Caller, record *pb.Record, base newBase, request *pb.RefreshRunRequest,
) (*pb.RefreshRunResponse, error) {
	run, tip := record.GetRun(), base.source.GetHead()
	// This comes before the state, so that a repeated call finds the run as the first has left it.
	if tip == runs.Upstream(run).GetCommit() {
		return &pb.RefreshRunResponse{Run: run, Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE}, nil
	}
	if err := machine.CheckRefresh(record); err != nil {
		return nil, err
	}
	if err := r.Creator.Quotas.CheckContinue(ctx, record); err != nil {
		return nil, err
	}
	done, err := r.Creator.Quotas.AwaitTransfer(ctx, run.GetTenant()) // the work is held in memory
	if err != nil {
		return nil, err
	}
	defer done()
	sameBase := isSameBranch(runs.Upstream(run).GetBranch(), base.branch)
	work, err := r.Creator.Patches.MergeWaiting(ctx, record, base.source, sameBase)
	switch {
	case errors.Is(err, delivery.ErrUpToDate):
		return &pb.RefreshRunResponse{Run: run, Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE}, nil
	case errors.Is(err, delivery.ErrRewritten):
		const text = "the new base lacks commit %.10s, which the work of run %s has taken in, and that work adds to a delivered branch; " +
			"approve or cancel the run, and then refresh the branch"
		return nil, refusal.Precondition(text, runs.Upstream(run).GetCommit(), run.GetId())
	case err != nil:
		return nil, err
	}

	// Hold first: a crash then costs an hour's storage, and never leaves a run without its source.
	if err := r.Creator.Sources.Holds.Hold(ctx, base.source.GetArchive(), run.GetId()); err != nil {
		return nil, err
	}
	asked := cmp.Or(request.GetAutoApprove(), run.GetSpec().GetAutoApprove())
	run, err = r.Runs.Apply(ctx, run.GetId(), machine.Refresh{
		Merged: machine.Merged{
			Source:   base.source,
			Upstream: &pb.Upstream{Branch: base.branch, Commit: tip, Start: startAfter(run, tip)},
			Merge:    nextMerge(run, caller, work.Conflicts),
			Changes:  work.Changes,
			Diff:     work.Diff,
		},
		Seen:        run.GetUpdateTime(),
		AutoApprove: min(asked, r.Creator.Specs.Policy.MostAutoApprove(caller)),
	})
	if err != nil {
		return nil, err
	}
	return &pb.RefreshRunResponse{Run: run, Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_MERGED}, nil
}

// nextMerge describes a merge of a run's waiting work.
func nextMerge(run *pb.Run, caller access.Caller, conflicts []*pb.Conflict) *pb.Merge {
	merge := &pb.Merge{PreviousCommit: runs.Upstream(run).GetCommit(), Conflicts: conflicts, Actor: caller.Actor, Person: caller.Person()}
	if runs.OnDeliveredBranch(run) {
		merge.BranchTip, merge.AddsWork = runs.BranchTip(run), !runs.OnlyMerges(run)
	}
	return merge
}

// startAfter is Upstream.start once waiting work is on a new tip. Only delivered commits and drafts stay where they were.
func startAfter(run *pb.Run, tip string) string {
	if runs.GetsMergeCommit(run) {
		return runs.Upstream(run).GetStart()
	}
	return tip
}
