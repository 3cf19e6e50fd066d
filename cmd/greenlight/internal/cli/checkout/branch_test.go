package checkout

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/testbed"
)

// followedUp gives a repository with these tags in a row: first, which a run delivered; base, by a person; and new, by
// a follow-up that read the repository at base. The tag later follows new, and beside follows base.
func followedUp(t *testing.T) (testbed.Repo, branch) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "a"})
	ids := map[string]string{}
	for _, link := range [][2]string{{"first", "main"}, {"base", "first"}, {"new", "base"}, {"later", "new"}, {"beside", "base"}} {
		name, parent := link[0], link[1]
		ids[name] = repo.Git("commit-tree", "-m", name, "-p", parent, "main^{tree}")
		repo.Git("tag", name, ids[name])
	}
	return repo, branch{repo: git.Repo{Dir: repo.Dir}, run: &pb.Run{
		Branch:   "work",
		Spec:     &pb.RunSpec{Branch: "work"},
		Source:   &pb.Source{Origin: repo.Dir, Base: ids["base"]},
		FollowUp: &pb.FollowUp{FirstCommit: ids["first"], GivenTip: ids["base"]},
		Delivery: &pb.Delivery{Commit: ids["new"]},
	}}
}

func TestABranchMovesOnlyForwardFromWhatWasVerified(t *testing.T) {
	repo, target := followedUp(t)
	for _, c := range []struct{ origin, from, to, refusal string }{
		{origin: repo.Dir, from: "base", to: "new"},
		{origin: repo.Dir, from: "later", to: "later"},
		{origin: repo.Dir, from: "beside", to: "beside", refusal: "has moved to"},
		{origin: repo.Dir, from: "first", to: "first", refusal: "has moved to"},
		{origin: "another clone", from: "first", to: "new"},
		{origin: "another clone", from: "main", to: "main", refusal: "is not the one that run"},
	} {
		target.run.FollowUp.GivenOrigin = c.origin
		repo.Git("branch", "--force", "work", c.from)
		err := target.update(t.Context())
		if c.refusal == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.refusal, c)
		}
		require.Equal(t, repo.Git("rev-parse", c.to), repo.Git("rev-parse", "work"), c)
	}

	repo.Git("branch", "mine", "base")
	target.run.Branch = "mine"
	require.ErrorContains(t, target.update(t.Context()), "already exists", "fetch --branch moves no other branch")
}

func TestABranchInUseInAnyWorktreeIsNotMoved(t *testing.T) {
	repo, target := followedUp(t)
	worktree := repo.At(filepath.Join(repo.Dir, "a worktree"))
	repo.Git("worktree", "add", "--quiet", "-b", "work", worktree.Dir, "base")
	require.Equal(t, checkedOutError{worktree.Dir}, target.update(t.Context()))

	worktree.Git("-c", "sequence.editor=echo break >", "rebase", "--quiet", "--interactive", "first")
	require.ErrorContains(t, target.update(t.Context()), "is being rebased")
	require.Equal(t, repo.Git("rev-parse", "base"), repo.Git("rev-parse", "work"))
}
