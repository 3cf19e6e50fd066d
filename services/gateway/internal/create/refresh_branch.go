package create

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// refreshDelivered starts the follow-up that adds a merge commit, or goes on in the one that is under way.
func (r Refresher) refreshDelivered(
	ctx context.Context, caller access.Caller, record *pb.Record, base newBase, request *pb.RefreshRunRequest,
) (*pb.RefreshRunResponse, error) {
	named := record.GetRun()
	key, err := r.mergeKey(ctx, named, base)
	if err != nil {
		return nil, err
	}
	var tried *pb.Run // stays nil if the key has made a run already
	keyOnly := &pb.FollowUpRunRequest{IdempotencyKey: key}
	run, err := r.Creator.once(ctx, caller, keyOnly, func(in machine.Create) (machine.Input, error) {
		tried = in.Run
		return r.buildMerge(ctx, caller, in, named, base, request)
	})
	if other, is := errors.AsType[underWayError](err); is {
		return r.refreshUnderWay(ctx, caller, other.record, base, request)
	}
	switch {
	case errors.Is(err, delivery.ErrUpToDate):
		// The branch's newest run is the one that is up to date, and the caller's clone may not have its commit yet.
		newest, _, err := r.Runs.Load(ctx, tried.GetFollowUp().GetRunId())
		return &pb.RefreshRunResponse{Run: newest.GetRun(), Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE}, err
	case errors.Is(err, delivery.ErrContained):
		return &pb.RefreshRunResponse{Run: named, Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_CONTAINED}, nil
	case errors.Is(err, delivery.ErrRewritten):
		return nil, rewrittenBase(named, base)
	case err != nil:
		return nil, err
	}
	return &pb.RefreshRunResponse{Run: run, Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_MERGED, Repeated: tried == nil}, nil
}

// An underWayError means that another run is merging the same tip of the branch. Only one of the two could be delivered.
type underWayError struct{ record *pb.Record }

func (e underWayError) Error() string {
	return "run " + e.record.GetRun().GetId() + " is merging the branch"
}

// checkUnderWay fails with an underWayError if the caller can refresh another merge, in place of starting this run.
func (r Refresher) checkUnderWay(ctx context.Context, caller access.Caller, run *pb.Run, base newBase) error {
	others, err := r.Creator.FollowUps.Lineages.unfinished(ctx, run)
	if err != nil {
		return err
	}
	mayRefreshAny := caller.Has(pb.Role_ROLE_APPROVER) && !r.Creator.Specs.Policy.NoSelfApproval
	for _, record := range others {
		other := record.GetRun()
		sameSides := runs.BranchTip(other).GetBase() == run.GetSource().GetBase() && isSameBranch(runs.Upstream(other).GetBranch(), base.branch)
		if runs.OnlyMerges(other) && sameSides && (mayRefreshAny || caller.Submitted(other)) {
			return underWayError{record}
		}
	}
	return nil
}

// refreshUnderWay brings a merge that has not been delivered onto the base's newest tip.
func (r Refresher) refreshUnderWay(
	ctx context.Context, caller access.Caller, record *pb.Record, base newBase, request *pb.RefreshRunRequest,
) (*pb.RefreshRunResponse, error) {
	run := record.GetRun()
	if runs.Upstream(run).GetCommit() == base.source.GetHead() {
		return &pb.RefreshRunResponse{Run: run, Outcome: pb.RefreshOutcome_REFRESH_OUTCOME_MERGED, Repeated: true}, nil
	}
	if machine.CheckRefresh(record) != nil {
		const text = "run %s is still merging %s into this branch; take it to its diff gate or cancel it, and refresh again. %s"
		return nil, refusal.Precondition(text, run.GetId(), report.Base(run), report.NextStep(run))
	}
	return r.refreshWaiting(ctx, caller, record, base, request)
}

func rewrittenBase(run *pb.Run, base newBase) error {
	const text = "%s no longer has commit %.10s, on which the branch builds. A merge would bring the dropped commits back, " +
		"and Greenlight never forces a branch; move it yourself with `%s`, or start anew with `greenlight run`"
	name := cmp.Or(runs.BranchName(base.branch), "the new base")
	onto := cmp.Or(base.branch, base.source.GetHead())
	return refusal.Precondition(text, name, runs.Upstream(run).GetCommit(), report.Rebase(run, onto))
}

// mergeKey is the idempotency key of merging one commit into one branch. It moves on whenever
// the run that had it has ended, so only one is under way, and one that was rejected can be tried again.
func (r Refresher) mergeKey(ctx context.Context, named *pb.Run, base newBase) (string, error) {
	first := cmp.Or(named.GetFollowUp().GetFirstRunId(), named.GetId())
	for try := 0; ; try++ {
		key := fmt.Sprintf("refresh %s %s %d", first, base.source.GetHead(), try)
		record, _, err := r.Runs.Load(ctx, RunID(named.GetTenant(), key))
		if errors.Is(err, store.ErrNotFound) {
			return key, nil
		}
		if err != nil {
			return "", err
		}
		goesOn := !runs.Final(record.GetRun()) && runs.Upstream(record.GetRun()).GetCommit() == base.source.GetHead()
		if goesOn {
			return key, nil
		}
	}
}

// buildMerge makes a follow-up as any other, and then moves it from the branch's tip onto the new base.
func (r Refresher) buildMerge(
	ctx context.Context, caller access.Caller, in machine.Create, named *pb.Run, base newBase, request *pb.RefreshRunRequest,
) (machine.Input, error) {
	tip := base.source.GetHead()
	title := report.MergeTitle(&pb.Upstream{Branch: base.branch, Commit: tip}, named.GetBranch())
	followUp := &pb.FollowUpRunRequest{RunId: named.GetId(), Task: title, Spec: &pb.RunSpec{AutoApprove: request.GetAutoApprove()}}
	if request.GetBranchUpload() != nil {
		followUp.Source = &pb.FollowUpRunRequest_Upload{Upload: request.GetBranchUpload()}
	}
	in, err := r.Creator.FollowUps.build(ctx, caller, in, followUp)
	if err != nil {
		return nil, err
	}
	run, before := in.Run, runs.Upstream(in.Run)

	done, err := r.Creator.Quotas.AwaitTransfer(ctx, run.GetTenant()) // the work is held in memory
	if err != nil {
		return nil, err
	}
	defer done()
	work, err := r.Creator.Patches.MergeBranch(ctx, run, base.source, isSameBranch(before.GetBranch(), base.branch))
	if err != nil {
		return nil, err
	}
	if err := r.checkUnderWay(ctx, caller, run, base); err != nil {
		return nil, err
	}
	if err := r.Creator.Sources.Holds.Hold(ctx, base.source.GetArchive(), run.GetId()); err != nil {
		return nil, err
	}
	review, err := r.review(ctx, run.GetFollowUp().GetRunId())
	if err != nil {
		return nil, err
	}
	if len(work.Conflicts) == 0 { // with a summary, no model is asked for one
		run.Summary = title + "\n\nGit merged the two with no conflict."
	}
	base.source.Origin = run.GetSource().GetOrigin()
	return machine.CreateMerge{
		Create: in,
		Merged: machine.Merged{
			Source:   base.source,
			Upstream: &pb.Upstream{Branch: base.branch, Commit: tip, Start: before.GetStart()},
			Merge: &pb.Merge{
				PreviousCommit: before.GetCommit(),
				BranchTip:      run.GetSource(),
				Conflicts:      work.Conflicts,
				Actor:          caller.Actor,
				Person:         caller.Person(),
			},
			Changes: work.Changes,
			Diff:    work.Diff,
		},
		Review: review,
	}, nil
}

// review is that of a delivered run, or nil.
func (r Refresher) review(ctx context.Context, id string) (*pb.Review, error) {
	record, _, err := r.Runs.Load(ctx, id)
	return record.GetRun().GetVerdict().GetReview(), err
}
