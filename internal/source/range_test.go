package source_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

// A takenRange is what a snapshot made of a range.
type takenRange struct {
	base  *tree.View
	head  *pb.RangeHead
	patch string
}

func takeRange(t *testing.T, repo testbed.Repo, base, head string) (taken takenRange) {
	t.Helper()
	taken.base = archive(t, repo, source.Options{VerifyBase: base, Ref: head, TakeRange: func(head *pb.RangeHead, patch []byte) bool {
		taken.head, taken.patch = head, string(patch)
		return true
	}})
	return taken
}

func (r takenRange) mergeBase() string { return r.base.Base.Manifest.Base }

// tree is what the patch makes of the merge base.
func (r takenRange) tree(t *testing.T, repo testbed.Repo) string {
	patch := filepath.Join(t.TempDir(), "patch")
	require.NoError(t, os.WriteFile(patch, []byte(r.patch), 0o600))
	repo.Git("read-tree", r.mergeBase())
	repo.Git("apply", "--cached", patch)
	return repo.Git("write-tree")
}

func refusal(t *testing.T, repo testbed.Repo, base, head string) string {
	t.Helper()
	err := source.Folder(t.Context(), repo.Dir, source.Options{VerifyBase: base, Ref: head}, io.Discard)
	require.Error(t, err)
	return err.Error()
}

// advance adds commits that each write a new file, and gives the last.
func advance(repo testbed.Repo, name string, commits int) string {
	for n := range commits {
		repo.Commit(testbed.Files{fmt.Sprint(name, n): "text"})
	}
	return repo.Git("rev-parse", "HEAD")
}

func TestARangeIsItsMergeBaseAndThePatchToItsHead(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{
		"greenlight.yaml": "checks: [strict]", "moved": "one\ntwo\n", "deleted": "0", "script": "0", "becomes-folder": "0", "crlf": "a\r\n",
	})
	repo.Git("checkout", "-b", "feature")
	repo.Git("mv", "moved", "café x")
	repo.Git("rm", "deleted", "becomes-folder")
	require.NoError(t, os.Chmod(filepath.Join(repo.Dir, "script"), 0o755))
	repo.Commit(testbed.Files{
		"greenlight.yaml": "checks: [lax]", "link": "-> script", "binary": "\x00\x01", "becomes-folder/a": "", "crlf": "b\r\n",
	})
	repo.Git("checkout", "main")
	merged := advance(repo, "merged", 1)
	advance(repo, "later", 1)
	repo.Git("checkout", "feature")
	repo.Git("merge", "--no-edit", merged)
	repo.Git("checkout", "--detach")
	repo.Git("config", "diff.noprefix", "true")
	repo.Write(testbed.Files{"script": "uncommitted"})
	before := fingerprint(t, repo.Dir)

	taken := takeRange(t, repo, "main", "HEAD")
	require.Equal(t, before, fingerprint(t, repo.Dir))
	require.Equal(t, merged, taken.mergeBase())
	require.Equal(t, "checks: [strict]", taken.base.Text(tree.ConfigPath))
	require.Equal(t, repo.Git("rev-parse", "HEAD^{tree}"), taken.tree(t, repo))
	require.Empty(t, taken.head.GetLeftOut())
	require.False(t, taken.base.Base.Has(tree.PatchPath), "the source serves any head")

	enclosing := archive(t, repo, source.Options{VerifyBase: "main", Ref: "HEAD"})
	require.Equal(t, taken.patch, enclosing.Text(tree.PatchPath))
	require.True(t, enclosing.Base.Has(tree.RangeHeadPath))
}

func TestSubmodulesAndFilteredFilesAreLeftOutOfARangeByName(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"code": "0"})
	link := func(path, digit string) {
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat(digit, 40)+","+path)
	}
	link("bumped", "1")
	link("vendored", "1")
	repo.Git("commit", "-m", "Add submodules")
	repo.Git("checkout", "-b", "feature")
	repo.Git("rm", "--cached", "vendored")
	repo.Write(testbed.Files{"code": "1", ".gitattributes": "*.bin filter=lfs\n", "new.bin": "a pointer", "vendored/file": "0"})
	repo.Git("add", "code", ".gitattributes", "new.bin", "vendored/file")
	link("bumped", "2")
	link("added", "3")
	repo.Git("commit", "-m", "Change them")

	taken := takeRange(t, repo, "main", "feature")
	require.Equal(t, []string{"added", "bumped", "new.bin", "vendored", "vendored/file"}, taken.head.GetLeftOut())
	require.Equal(t, ".gitattributes\ncode", repo.Git("diff", "--name-only", "main", taken.tree(t, repo)))
}

func TestARangeWithNoCommitsOrNoCommonHistoryIsRefused(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "0"})
	advance(repo, "b", 1)
	repo.Git("checkout", "--orphan", "stranger")
	advance(repo, "c", 1)
	require.Contains(t, refusal(t, repo, "main", "main"), "the range has no commits")
	require.Contains(t, refusal(t, repo, "main", "main^"), "the older end first")
	require.Contains(t, refusal(t, repo, "main", "stranger"), "share no history")
	require.Contains(t, refusal(t, repo, "--all", "main"), `no branch, tag or commit "--all"`)
}

// checkOutAsCI makes a clone that has only so many commits of one ref, and a detached HEAD.
func checkOutAsCI(t *testing.T, origin testbed.Repo, ref string, depth int) testbed.Repo {
	clone := testbed.NewRepo(t, nil)
	clone.Git("remote", "add", "origin", "file://"+origin.Dir)
	clone.Git("fetch", fmt.Sprint("--depth=", depth), "origin", ref)
	clone.Git("checkout", "--detach", "FETCH_HEAD")
	return clone
}

// followAdvice runs the command that a range's refusal gives.
func followAdvice(t *testing.T, clone testbed.Repo, base string) {
	t.Helper()
	text := refusal(t, clone, base, "HEAD")
	command := regexp.MustCompile("run `git (fetch .*)`").FindStringSubmatch(text)
	require.NotNil(t, command, text)
	clone.Git(strings.Fields(command[1])...)
}

func TestAShallowCloneGivesTheMergeBaseOrSaysWhatToFetch(t *testing.T) {
	origin := testbed.NewRepo(t, testbed.Files{"a": "0"})
	fork := advance(origin, "old", 2)
	origin.Git("checkout", "-b", "feature")
	advance(origin, "feature", 2)
	origin.Git("checkout", "main")
	tip := advance(origin, "main", 2)
	origin.Git("checkout", "--detach")
	origin.Git("merge", "--no-edit", "feature")
	origin.Git("update-ref", "refs/pull/1/merge", "HEAD")

	for _, base := range []string{"origin/main", "main", tip} {
		clone := checkOutAsCI(t, origin, "feature", 1)
		followAdvice(t, clone, base)
		require.Equal(t, fork, takeRange(t, clone, base, "HEAD").mergeBase(), base)
	}
	t.Run("both ends, and nothing between", func(t *testing.T) {
		clone := checkOutAsCI(t, origin, "feature", 1)
		clone.Git("fetch", "--depth=1", "origin", "main")
		require.Contains(t, refusal(t, clone, "main", "HEAD"), "it has origin/main")
		followAdvice(t, clone, "origin/main")
		require.Equal(t, fork, takeRange(t, clone, "origin/main", "HEAD").mergeBase())
	})
	t.Run("just deep enough", func(t *testing.T) {
		clone := checkOutAsCI(t, origin, "feature", 2)
		clone.Git("fetch", "--depth=3", "origin", "main")
		require.Equal(t, fork, takeRange(t, clone, "origin/main", "HEAD").mergeBase())
	})
	t.Run("the merge commit of a pull request", func(t *testing.T) {
		clone := checkOutAsCI(t, origin, "refs/pull/1/merge", 1)
		clone.Git("fetch", "--depth=1", "origin", "main")
		taken := takeRange(t, clone, "origin/main", "HEAD")
		require.Equal(t, tip, taken.mergeBase())
		require.Equal(t, clone.Git("rev-parse", "HEAD^{tree}"), taken.tree(t, clone))

		clone = checkOutAsCI(t, origin, "refs/pull/1/merge", 1)
		followAdvice(t, clone, "HEAD^")
		require.Equal(t, tip, takeRange(t, clone, "HEAD^", "HEAD").mergeBase())
	})
}

func TestAShallowCloneNeverGivesAnOlderMergeBase(t *testing.T) {
	// The feature has merged main, and main has since merged a short branch from before that.
	origin := testbed.NewRepo(t, testbed.Files{"a": "0"})
	older := origin.Git("rev-parse", "HEAD")
	origin.Git("branch", "feature")
	origin.Git("checkout", "-b", "side")
	advance(origin, "side", 1)
	origin.Git("checkout", "main")
	right := advance(origin, "early", 1)
	advance(origin, "late", 5)
	origin.Git("merge", "--no-edit", "side")
	origin.Git("checkout", "feature")
	advance(origin, "feature", 1)
	origin.Git("merge", "--no-edit", right)

	clone := checkOutAsCI(t, origin, "feature", 3)
	clone.Git("fetch", "--depth=3", "origin", "main")
	require.Equal(t, older, clone.Git("merge-base", "origin/main", "HEAD"), "git itself is misled")
	followAdvice(t, clone, "origin/main")
	require.Equal(t, right, takeRange(t, clone, "origin/main", "HEAD").mergeBase())
}
