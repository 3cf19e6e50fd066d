package delivery

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

// Git is the judge: what the rules let through becomes a sound tree with just the files that were checked, or is refused.
func FuzzAChangeSetThatPassesChangesOnlyThePlansPaths(f *testing.F) {
	base := testbed.View(f, testbed.Files{"src/a": "a", "src/dir/b": "b", "src/link": "-> ..", "secret": "s"}).Base
	scope := tree.Scope{"src"}
	base.Dir = f.TempDir()
	repo, remove, err := openRepository(f.Context(), base)
	require.NoError(f, err)
	f.Cleanup(remove)
	for _, name := range []string{
		"src/new", "src/a", "src/a/b", "src/dir", "src/link/x", "src/../secret", "src/.git/config", "src/.gitattributes", "src/.gitmodules",
		"src/git~1/x", "src/.g\u200cit/x",
	} {
		f.Add(name, uint8(pb.FileMode_FILE_MODE_REGULAR), "src/a", uint8(pb.FileMode_FILE_MODE_DELETED), []byte("* text"))
		f.Add(name, uint8(pb.FileMode_FILE_MODE_LINK), "src/new/x", uint8(pb.FileMode_FILE_MODE_EXECUTABLE), []byte("../.."))
	}
	f.Fuzz(func(t *testing.T, first string, firstMode uint8, second string, secondMode uint8, content []byte) {
		view := tree.NewView(base, []*pb.Change{
			{Path: first, Mode: pb.FileMode(firstMode % 6), Content: content},
			{Path: second, Mode: pb.FileMode(secondMode % 6), Content: content},
		})
		if view.Check(scope) != nil {
			return
		}
		require.NoError(t, os.RemoveAll(filepath.Join(repo.Dir, "work")))
		made, err := repo.writeTree(t.Context(), view.Changes())
		if errors.Is(err, errRefused) {
			return
		}
		require.NoError(t, err)
		listed, err := repo.Run(t.Context(), "ls-tree", "-r", "-z", "--name-only", made)
		require.NoError(t, err)
		require.ElementsMatch(t, view.Paths(), strings.Split(strings.TrimSuffix(listed, "\x00"), "\x00"))
		outside, err := repo.Run(t.Context(), "diff-tree", "-r", base.Manifest.Base, made, "--", ":(top,exclude)src")
		require.NoError(t, err)
		require.Empty(t, outside)
	})
}
