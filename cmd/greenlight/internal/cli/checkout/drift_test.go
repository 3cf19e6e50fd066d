package checkout

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestTheBaseIsReadFromTheUsersCloneUnlessThatIsBehind(t *testing.T) {
	origin := testbed.NewRepo(t, testbed.Files{"a": "a"})
	origin.Commit(testbed.Files{"a": "b"})
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	clone := origin.At(dir)
	clone.Git("clone", "--quiet", origin.Dir, ".")
	head := origin.Git("rev-parse", "main")
	run := &pb.Run{Source: &pb.Source{Origin: origin.Dir, Head: head}, Upstream: &pb.Upstream{Branch: "refs/heads/main", Commit: head}}
	t.Chdir(clone.Dir)
	require.Equal(t, clone.Dir, BaseRoot(t.Context(), run))

	run.Source.UncommittedFiles = 1
	require.Equal(t, origin.Dir, BaseRoot(t.Context(), run), "only that has the uncommitted work")
	run.Source.UncommittedFiles = 0
	clone.Git("reset", "--quiet", "--hard", "HEAD^")
	require.Equal(t, origin.Dir, BaseRoot(t.Context(), run))
}
