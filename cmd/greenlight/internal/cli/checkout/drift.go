package checkout

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

// Drift finds out how a run's work stands to its base branch. The gateway asks a git host. A repository
// on this machine is asked here, and nothing in it is written or fetched.
func Drift(ctx context.Context, c *client.Client, run *pb.Run) *pb.Drift {
	origin, branch := run.GetSource().GetOrigin(), runs.Upstream(run).GetBranch()
	if branch == "" {
		return merge.NoBranch()
	}
	if source.IsHosted(origin) {
		response, err := c.GetDrift(ctx, &pb.GetDriftRequest{RunId: run.GetId()})
		if err != nil {
			return merge.Unknown(branch, "%s", client.Message(err))
		}
		return response.GetDrift()
	}
	dir, isFileURL := strings.CutPrefix(origin, "file://")
	if !isFileURL {
		dir = BaseRoot(ctx, run)
	}
	if dir == "" {
		return merge.Unknown(branch, "only a clone of %s can tell, and there is none here", origin)
	}
	return localDrift(ctx, c, run, git.Repo{Dir: dir})
}

// BaseRoot is the repository whose base branch counts: the clone that the user stands in, if its branch has all that the
// work builds on, and otherwise the one that the run came from. That may have lost the run's own base, as after a rewrite.
func BaseRoot(ctx context.Context, run *pb.Run) string {
	nearest := git.Repo{Dir: Nearest(ctx, run)}
	needsOrigin := run.GetSource().GetUncommittedFiles() > 0 && !runs.GetsMergeCommit(run)
	if nearest.Dir != "" && !needsOrigin && nearest.IsAncestor(ctx, runs.Upstream(run).GetCommit(), BaseBranch(ctx, nearest, run)) {
		return nearest.Dir
	}
	origin := run.GetSource().GetOrigin()
	root, _ := source.Root(ctx, origin)
	if root != "" && root == origin {
		return root
	}
	return nearest.Dir
}

// BaseBranch is the run's base branch in a repository. Work that is pushed will meet the remote's, so for
// that it is the copy of the remote's branch, if the local one has fallen behind it.
func BaseBranch(ctx context.Context, repo git.Repo, run *pb.Run) string {
	branch := runs.Upstream(run).GetBranch()
	if branch == "" || run.GetSpec().GetPublish() == nil {
		return branch
	}
	tracked := source.Branch(ctx, repo, runs.BranchName(branch)+"@{upstream}")
	if tracked != "" && !repo.IsAncestor(ctx, tracked, branch) && repo.IsAncestor(ctx, branch, tracked) {
		return tracked
	}
	return branch
}

func localDrift(ctx context.Context, c *client.Client, run *pb.Run, repo git.Repo) *pb.Drift {
	branch := BaseBranch(ctx, repo, run)
	tip := repo.Commit(ctx, branch)
	switch tip {
	case "":
		return merge.Unknown(branch, "%s has no such branch", repo.Dir)
	case runs.Upstream(run).GetCommit():
		return merge.Unmoved(branch, tip)
	}
	dir, err := os.MkdirTemp("", "greenlight-drift-")
	if err != nil {
		return merge.Unknown(branch, "%v", err)
	}
	defer os.RemoveAll(dir)
	scratch, err := merge.Borrow(ctx, repo, dir)
	if err != nil {
		return merge.Unknown(branch, "%v", err)
	}
	return merge.Comparison{
		Repo:   scratch,
		Run:    run,
		Branch: branch,
		Tip:    tip,
		OwnTip: repo.Commit(ctx, "refs/heads/"+run.GetSpec().GetBranch()),
		Patch:  func(w io.Writer) error { return c.DownloadPatch(ctx, run, w) },
	}.Drift(ctx)
}
