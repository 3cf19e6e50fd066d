package create

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// A Refresher merges runs' work with a newer base: in the same run while it waits, and in a follow-up once it is delivered.
type Refresher struct {
	Creator *Creator
	Runs    interface {
		Load(ctx context.Context, id string) (*pb.Record, uint64, error)
		Apply(ctx context.Context, id string, in machine.Input) (*pb.Run, error)
	}
}

// A newBase is a stored source to merge with.
type newBase struct {
	source *pb.Source
	// branch is the one that it was taken from, or the run's own for a tag or a bare commit.
	branch string
}

// Refresh does what RefreshRun says, for a caller who is known to see the run, and to be an approver or its submitter.
func (r Refresher) Refresh(ctx context.Context, caller access.Caller, request *pb.RefreshRunRequest) (*pb.RefreshRunResponse, error) {
	record, _, err := r.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	run := record.GetRun()
	if err := r.admit(caller, run, request); err != nil {
		return nil, err
	}
	if err := checkState(record, request); err != nil {
		return nil, err
	}
	// The call holds the new base under a name of its own, so that one that comes to nothing leaves nothing.
	call := &pb.Run{Id: rand.Text(), Tenant: run.GetTenant()}
	pinned, err := r.source(ctx, call, run, request)
	if err != nil {
		return nil, err
	}
	sources := r.Creator.Sources
	defer func() { _ = sources.Holds.Release(ctx, pinned.GetArchive(), call.GetId()) }() // or else its timer does
	base, err := r.read(ctx, run, pinned)
	if err != nil {
		return nil, err
	}

	refresh := r.refreshWaiting
	if isDelivered(run) {
		refresh = r.refreshDelivered
	}
	response, err := refresh(ctx, caller, record, base, request)
	if response.GetOutcome() == pb.RefreshOutcome_REFRESH_OUTCOME_MERGED {
		r.Creator.releaseUploads(ctx, run.GetTenant(), request.GetUpload(), request.GetBranchUpload())
	}
	return response, err
}

func isDelivered(run *pb.Run) bool { return runs.Final(run) && run.GetDelivery() != nil }

// checkState refuses a run for its state before any source is asked for. The call that
// has merged a run may be repeated in any state, and only its base shows that it is a repeat.
func checkState(record *pb.Record, request *pb.RefreshRunRequest) error {
	run := record.GetRun()
	hasBase := request.GetUpload() != nil || source.IsHosted(run.GetSource().GetOrigin())
	mayBeRepeat := run.GetMerge() != nil && hasBase
	if isDelivered(run) || mayBeRepeat {
		return nil
	}
	return machine.CheckRefresh(record)
}

// admit settles what needs no source, before any is fetched.
func (r Refresher) admit(caller access.Caller, run *pb.Run, request *pb.RefreshRunRequest) error {
	id := run.GetId()
	choosesBase := request.GetBase() != nil
	switch {
	case run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE:
		return refusal.Precondition("run %s changes no code, so has no work to refresh; start a change with `greenlight run`", id)
	case run.GetTenant() != caller.Tenant: // sources are stored for a tenant, and the operator can see the runs of all
		return refusal.Invalidf("run %s can be refreshed only with a token of its tenant, %s; "+
			"make one with `greenlight token create NAME --role submitter,approver --tenant %[2]s`", id, run.GetTenant())
	case isDelivered(run) && !caller.Has(pb.Role_ROLE_SUBMITTER):
		const text = "refreshing delivered work starts a run, which needs the role submitter; " +
			"ask %s, who submitted this one, to run `greenlight refresh %s`"
		return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, text, run.GetSubmitter(), id)
	case isDelivered(run):
		return nil
	case request.GetBranchUpload() != nil:
		return refusal.Invalidf("run %s has delivered no branch; leave out branch_upload", id)
	case choosesBase && r.Creator.Specs.Policy.NoSelfApproval && !caller.Submitted(run):
		// The base's commits go out with the work, and no diff shows them.
		const text = "on this server nobody may both choose a run's code and approve it, " +
			"so only %s can give this run another base; " +
			"ask them to run `greenlight refresh %s`"
		return refusal.New(pb.ErrorReason_ERROR_REASON_OWN_RUN, text, run.GetSubmitter(), id)
	}
	return nil
}

// source stores the new base, with call as its holder.
func (r Refresher) source(ctx context.Context, call, run *pb.Run, request *pb.RefreshRunRequest) (*pb.Source, error) {
	if request.GetUpload() != nil {
		return r.Creator.Sources.FromUpload(ctx, call, request.GetUpload())
	}
	remote := &pb.Remote{Url: run.GetSource().GetOrigin(), Ref: cmp.Or(request.GetOnto(), runs.Upstream(run).GetBranch())}
	switch {
	case !source.IsHosted(remote.GetUrl()):
		const text = "the source of run %s was uploaded, so its new base must be too; use `greenlight refresh %[1]s` in a clone of %s"
		return nil, refusal.Invalidf(text, run.GetId(), remote.GetUrl())
	case remote.GetRef() == "":
		const text = "run %s names no branch that it started from; give one, as in `greenlight refresh %[1]s --onto main`"
		return nil, refusal.Precondition(text, run.GetId())
	}
	if err := r.Creator.Specs.Policy.CheckGit(run.GetTenant(), remote.GetUrl()); err != nil {
		return nil, err
	}
	var since string
	if runs.GetsMergeCommit(run) {
		since = runs.Upstream(run).GetStart()
	}
	return r.Creator.Sources.FromRemoteSince(ctx, call, remote, since)
}

// read fills in a new base from its archive. The run's settings stay as they are, whatever its greenlight.yaml says.
func (r Refresher) read(ctx context.Context, run *pb.Run, pinned *pb.Source) (newBase, error) {
	archive, err := r.Creator.Specs.Sources.Open(ctx, pinned.GetArchive())
	if err != nil {
		return newBase{}, err
	}
	defer archive.Close()
	pinned.Origin = run.GetSource().GetOrigin()
	readCommits(pinned, archive.Manifest)
	branch, err := readBranch(ctx, archive.Manifest)
	switch {
	case err != nil:
		return newBase{}, err
	case pinned.GetHead() == "":
		return newBase{}, refusal.Invalidf("the new base has no commit; make one, and run `greenlight refresh %s` again", run.GetId())
	case pinned.GetUncommittedFiles() > 0 && (run.GetSpec().GetPublish() != nil || runs.GetsMergeCommit(run)):
		const text = "the new base has uncommitted work (%s); commit it, or leave it out with `greenlight refresh %s --onto HEAD`"
		return newBase{}, refusal.Invalidf(text, runs.Uncommitted(pinned), run.GetId())
	}
	return newBase{source: pinned, branch: cmp.Or(branch, runs.Upstream(run).GetBranch())}, nil
}

// isSameBranch takes a branch and its copy of a remote, such as main and origin/main, for one.
func isSameBranch(a, b string) bool {
	a, b = "/"+runs.BranchName(a), "/"+runs.BranchName(b)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}
