package source_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestTheBaseBranchIsThereUnderBothNames(t *testing.T) {
	repo := testbed.NewRepo(t, testbed.Files{"a": "0"})
	repo.Git("branch", "--move", "release/7")
	repo.Write(testbed.Files{"b": "uncommitted"})
	sandbox := unpack(t, archive(t, repo, source.Options{}))
	for _, name := range []string{"release/7", "origin/release/7"} {
		require.Equal(t, "b", sandbox.Git("diff", "--name-only", name+"...HEAD"))
	}
}

func TestABranchStandsWhereItPartsFromTheBaseAndBringsNoLaterCommit(t *testing.T) {
	origin := testbed.NewRepo(t, testbed.Files{"a": "0"})
	fork := origin.Git("rev-parse", "HEAD")
	origin.Commit(testbed.Files{"answer": "42"})
	repo := origin.At(t.TempDir())
	repo.Git("clone", "--quiet", origin.Dir, ".")
	repo.Git("switch", "--create", "greenlight/earlier", fork)
	for i := range 40 { // more than the history that a sandbox gets in any case
		repo.Commit(testbed.Files{"b": fmt.Sprint(i)})
	}
	for _, options := range []source.Options{{}, {Ref: "HEAD~1"}} {
		sandbox := unpack(t, archive(t, repo, options))
		for _, name := range []string{"main", "origin/main", "origin/HEAD"} {
			require.Equal(t, fork, sandbox.Git("merge-base", name, "HEAD"), name)
		}
		require.NotContains(t, sandbox.Git("cat-file", "--batch-all-objects", "--batch-check"), origin.Git("rev-parse", "HEAD"))
		sandbox.Git("commit", "--allow-empty", "--message", "The work")
	}
}
