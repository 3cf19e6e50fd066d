package delivery

import (
	"context"
	"io"
	"path/filepath"

	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Drifts asks git hosts how runs' work stands to its base branch. It stores nothing.
type Drifts struct {
	Remotes *Remotes
	Copies  tree.Cache
	Blobs   BlobReader
}

// Find takes no longer than the timeout for git hosts, its turn included. It fails only for a run that it may not ask about.
func (d Drifts) Find(ctx context.Context, run *pb.Run) (*pb.Drift, error) {
	address, branch := run.GetSource().GetOrigin(), runs.Upstream(run).GetBranch()
	switch {
	case run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE || run.GetDiff() == nil:
		return nil, refusal.Precondition("run %s has no work to compare with its base", run.GetId())
	case branch == "":
		return merge.NoBranch(), nil
	case !source.IsHosted(address):
		return merge.Unknown(branch, "the run's source was uploaded, so only a clone of %s can tell", address), nil
	}
	if err := d.Remotes.policy.CheckGit(run.GetTenant(), address); err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeout(ctx, d.Remotes.timeout)
	defer stop()
	done, err := d.Remotes.awaitFetch(ctx, run.GetTenant(), address)
	if err != nil {
		return merge.Unknown(branch, "%s", status.Convert(err).Message()), nil
	}
	defer done()

	name := runs.BranchName(branch)
	found, err := d.Remotes.branches(ctx, address, name, run.GetSpec().GetBranch())
	tip := found.tips[name]
	switch {
	case err != nil:
		return merge.Unknown(branch, "%v", d.explain(ctx, err)), nil
	case tip == "":
		return merge.Unknown(branch, "%s no longer has that branch", address), nil
	case tip == runs.Upstream(run).GetCommit():
		return merge.Unmoved(branch, tip), nil
	}
	drift, err := d.compare(ctx, run, found.tips[run.GetSpec().GetBranch()] != "")
	if err != nil {
		drift = merge.Unknown(branch, "%v", d.explain(ctx, err))
		drift.State, drift.Tip = pb.DriftState_DRIFT_STATE_MOVED, tip
	}
	return drift, nil
}

func (d Drifts) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return d.Remotes.timedOut()
	}
	return d.Remotes.Explain(err)
}

// compare fetches the whole history of the base branch, as a count of commits in a part of it could be wrong.
func (d Drifts) compare(ctx context.Context, run *pb.Run, isPushed bool) (drift *pb.Drift, err error) {
	repo, remove, err := emptyRepository(ctx, objectFormats[len(run.GetSource().GetBase())])
	if err != nil {
		return nil, err
	}
	defer remove()
	const baseRef, ownRef = "refs/fetched/base", "refs/fetched/own"
	branch := runs.Upstream(run).GetBranch()
	args := []string{"fetch", "--quiet", "--no-tags", "--", run.GetSource().GetOrigin(), branch + ":" + baseRef}
	if isPushed {
		args = append(args, "refs/heads/"+run.GetSpec().GetBranch()+":"+ownRef)
	}
	if err := d.Remotes.run(ctx, repo.Dir, run.GetSource().GetOrigin(), args...); err != nil {
		return nil, err
	}
	comparison := merge.Comparison{
		Repo:   repo,
		Run:    run,
		Branch: branch,
		Tip:    repo.Commit(ctx, baseRef),
		OwnTip: repo.Commit(ctx, ownRef),
		Patch:  func(w io.Writer) error { return d.Blobs.Get(ctx, run.GetDiff().GetPatch(), w) },
	}
	// The host lacks the run's base if that was rewritten, or is a commit that was never pushed.
	err = withRepository(ctx, d.Copies, run.GetSource(), func(own repository) error {
		if err := merge.AddObjects(repo.Dir, filepath.Join(own.Dir, "objects")); err != nil {
			return err
		}
		drift = comparison.Drift(ctx)
		return nil
	})
	return drift, err
}
