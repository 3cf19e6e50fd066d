package create

import (
	"cmp"
	"context"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// A branchCopy is a stored source that holds the branch as one place has it. The zero value is no copy.
type branchCopy struct {
	source *pb.Source
	delivery.History
}

// settleSource starts a follow-up from the furthest of the branch's copies: the caller's, the remote's, and the
// one that was delivered. It gives the newest run whose commit is in that.
func (f FollowUps) settleSource(ctx context.Context, run *pb.Run, line lineage, request *pb.FollowUpRunRequest) (*pb.Run, error) {
	given, err := f.givenCopy(ctx, run, request)
	if err != nil {
		return nil, err
	}
	run.FollowUp.GivenTip, run.FollowUp.GivenOrigin = given.Tip, given.source.GetOrigin()
	tip, err := f.addRemote(ctx, run, line, given)
	if err != nil {
		return nil, err
	}
	parent, err := f.findParent(ctx, run, line, tip)
	if err != nil {
		return nil, err
	}
	if !tip.Has(parent.GetDelivery().GetCommit()) {
		delivered, err := f.Branches.FromDelivery(ctx, run, parent)
		if err != nil {
			return nil, err
		}
		tip, err = f.open(ctx, delivered)
		if err != nil {
			return nil, err
		}
	}
	run.Source = pin(tip, parent)
	run.Source.Origin = parent.GetSource().GetOrigin()
	if !source.IsURL(run.Source.GetOrigin()) { // a URL stays, as a clone's copy of the base branch may be stale
		run.Source.Origin = cmp.Or(given.source.GetOrigin(), run.Source.GetOrigin())
	}
	return parent, checkUncommitted(run)
}

func (f FollowUps) open(ctx context.Context, stored *pb.Source) (branchCopy, error) {
	history, err := f.Branches.History(ctx, stored)
	return branchCopy{source: stored, History: history}, err
}

func (f FollowUps) givenCopy(ctx context.Context, run *pb.Run, request *pb.FollowUpRunRequest) (branchCopy, error) {
	if request.GetRemote() != nil {
		return f.fetch(ctx, run, request.GetRemote().GetUrl())
	}
	if request.GetUpload() == nil {
		return branchCopy{}, nil
	}
	uploaded, err := f.Branches.Sources.FromUpload(ctx, run, request.GetUpload())
	if err != nil {
		return branchCopy{}, err
	}
	return f.open(ctx, uploaded)
}

func (f FollowUps) fetch(ctx context.Context, run *pb.Run, address string) (branchCopy, error) {
	fetched, err := f.Branches.Sources.FromRemote(ctx, run, &pb.Remote{Url: address, Ref: run.GetSpec().GetBranch()})
	if err != nil {
		return branchCopy{}, err
	}
	return f.open(ctx, fetched)
}

// addRemote gives the remote's copy if that is ahead of the given one. Both must be of the branch that Greenlight made.
func (f FollowUps) addRemote(ctx context.Context, run *pb.Run, line lineage, given branchCopy) (branchCopy, error) {
	followUp, address := run.GetFollowUp(), run.GetSpec().GetPublish().GetUrl()
	if given.source != nil && !given.Contains(given.Tip, line.commits()...) {
		return given, rewritten(run, line, given.source.GetOrigin())
	}
	if followUp.GetRemoteTip() == "" || given.Contains(followUp.GetRemoteTip(), line.commits()...) {
		return given, nil
	}
	fetched, err := f.fetch(ctx, run, address)
	if err != nil {
		return given, err
	}
	followUp.RemoteTip = fetched.Tip // it may have moved since it was listed
	switch {
	case !fetched.Contains(fetched.Tip, line.commits()...):
		return given, rewritten(run, line, address)
	case given.source != nil && !fetched.Has(given.Tip):
		const text = "the branch %s has commits in %s and others at %s; bring them together with `git pull`, and try again"
		return given, refusal.Precondition(text, run.GetSpec().GetBranch(), given.source.GetOrigin(), address)
	}
	return fetched, nil
}

func rewritten(run *pb.Run, line lineage, where string) error {
	const text = "the branch %s in %s lacks commit %.10s of run %s, so it was rewritten or is not the one that Greenlight made; " +
		"to build on it as it is, use `greenlight run --ref %[1]s`"
	return refusal.Precondition(text, run.GetSpec().GetBranch(), where, line.named.GetDelivery().GetCommit(), line.named.GetId())
}

// findParent gives the newest run whose commit the branch has, or would have after a fast-forward.
// A run whose commit lies beside the branch, which had moved meanwhile, is passed over.
func (f FollowUps) findParent(ctx context.Context, run *pb.Run, line lineage, tip branchCopy) (*pb.Run, error) {
	ahead, err := f.runsAhead(ctx, line, tip)
	if err != nil {
		return nil, err
	}
	ends := lastOf(ahead)
	if len(ends) > 1 {
		const text = "the runs %s each added to run %s, and none has the others' commits; " +
			"follow up the one to go on from, with `greenlight followup ID TASK`"
		return nil, refusal.Precondition(text, strings.Join(ends, ", "), line.named.GetId())
	}
	if len(ends) == 1 {
		return line.find(ends[0]), nil
	}
	for _, candidate := range slices.Backward(line.runs) {
		if tip.Has(candidate.GetDelivery().GetCommit()) {
			return candidate, nil
		}
	}
	const text = "the branch %s lacks commit %.10s of run %s; get that with `greenlight fetch %[3]s --branch NAME` and merge it, " +
		"or go on without it with `greenlight followup %s TASK`"
	named := line.named
	return nil, refusal.Precondition(text,
		run.GetSpec().GetBranch(), named.GetDelivery().GetCommit(), named.GetId(), named.GetFollowUp().GetRunId())
}

// runsAhead gives those whose commits build on a copy's tip. With no copy that is all.
func (f FollowUps) runsAhead(ctx context.Context, line lineage, tip branchCopy) (ahead []*pb.Run, err error) {
	if tip.source == nil {
		return line.runs, nil
	}
	for _, candidate := range line.runs {
		// A pushed commit that the copy lacks has been taken off the remote's branch by a person.
		if tip.Has(candidate.GetDelivery().GetCommit()) || candidate.GetDelivery().GetPushed() {
			continue
		}
		before, err := f.Branches.History(ctx, runs.BranchTip(candidate))
		if err != nil {
			return nil, err
		}
		if before.Has(tip.Tip) {
			ahead = append(ahead, candidate)
		}
	}
	return ahead, nil
}

// pin keeps the parent's head where it can. The bundle and the evidence then hold the whole branch, and serve a clone that never had it.
func pin(tip branchCopy, parent *pb.Run) *pb.Source {
	branch := runs.BranchTip(parent) // the source of a merge is its new base, which says nothing of how the branch began
	head := parent.GetSource().GetHead()
	pinned := &pb.Source{
		Head:             tip.Tip,
		Base:             tip.Tip,
		Archive:          tip.source.GetArchive(),
		UncommittedFiles: branch.GetUncommittedFiles(),
		UncommittedPaths: branch.GetUncommittedPaths(),
	}
	if tip.CompleteSince(head) {
		pinned.Head = head
	}
	return pinned
}

// checkUncommitted keeps a follow-up from being the first to push a commit that was made of uncommitted work.
func checkUncommitted(run *pb.Run) error {
	firstPush := run.GetSpec().GetPublish() != nil && run.GetFollowUp().GetRemoteTip() == ""
	if !firstPush || run.GetSource().GetUncommittedFiles() == 0 {
		return nil
	}
	const text = "the branch began with uncommitted work (%s), which a push would publish; " +
		"use `greenlight followup` without --push or --pr, and if that work may be published, push the branch yourself"
	return refusal.Invalidf(text, runs.Uncommitted(run.GetSource()))
}
