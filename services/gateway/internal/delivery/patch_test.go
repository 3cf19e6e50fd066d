package delivery

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func repositoryOf(t *testing.T, files testbed.Files) repository {
	base := testbed.View(t, files).Base
	base.Dir = t.TempDir()
	repo, remove, err := openRepository(t.Context(), base)
	require.NoError(t, err)
	t.Cleanup(remove)
	return repo
}

const patchOfEveryKind = `diff --git a/a b/a
--- a/a
+++ b/a
@@ -1 +1 @@
-one
+two
diff --git a/b b/dir/c
similarity index 100%
rename from b
rename to dir/c
diff --git a/link b/link
new file mode 120000
--- /dev/null
+++ b/link
@@ -0,0 +1 @@
+../outside
\ No newline at end of file
`

func TestAPatchBecomesTheFilesThatACheckoutWouldHave(t *testing.T) {
	for autoCRLF, newline := range map[string]string{"": "\n", "true": "\r\n"} {
		repo := repositoryOf(t, testbed.Files{"a": "one\n", "b": "moved\n"})
		repo.base.Manifest.AutoCRLF = autoCRLF
		patched, err := repo.applyPatch(t.Context(), repo.base.Manifest.Base, []byte(patchOfEveryKind))
		require.NoError(t, err)
		changes, err := repo.changesOf(t.Context(), patched)
		require.NoError(t, err)

		view := tree.NewView(repo.base, changes)
		require.Equal(t, []string{"a", "dir/c", "link"}, view.Paths())
		require.Equal(t, "two"+newline, view.Text("a"))
		require.Equal(t, "../outside", view.Text("link"))
		require.Equal(t, pb.FileMode_FILE_MODE_LINK, view.Change("link").GetMode())
		again, err := repo.writeTree(t.Context(), changes)
		require.NoError(t, err)
		require.Equal(t, patched, again)
	}
}

func TestAPatchThatDoesNotApplyNamesItsFile(t *testing.T) {
	repo := repositoryOf(t, testbed.Files{"a": "other\n", "b": "moved\n"})
	_, err := repo.applyPatch(t.Context(), repo.base.Manifest.Base, []byte(patchOfEveryKind))
	require.ErrorContains(t, err, "the patch does not apply")
	require.ErrorContains(t, err, "a:1")
}
