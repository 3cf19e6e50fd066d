package tree_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func file(path string) *pb.Change {
	return &pb.Change{Path: path, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("x")}
}

func TestScope(t *testing.T) {
	scope := tree.Scope{"src", "docs/*.md", "**/*_test.go", "app/[id]/page.tsx"}
	for path, allowed := range map[string]bool{
		"src": true, "src/a/b.go": true, "src2/a.go": false, "docs/a.md": true, "docs/deep/a.md": false,
		"a_test.go": true, "x/y/a_test.go": true, "a.go": false, "app/[id]/page.tsx": true,
	} {
		assert.Equal(t, allowed, scope.Allows(path), path)
	}
}

func TestAFilesOwnPatternAllowsItAloneInARecheckToo(t *testing.T) {
	for _, name := range []string{"*", "a[", `a\b`, "app/[id]/{x}.tsx", " notes", "notes ", "notes\u3000", " "} {
		verification := &pb.Verification{Paths: []string{tree.Literal(name)}}
		scope := tree.ScopeOf(&pb.Run{Spec: &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_VERIFY, Verification: verification}})
		assert.True(t, scope.Allows(name), "%q", name)
		assert.False(t, scope.Allows("notes"), "%q", name)
	}
}

func TestOnlyApprovedPlansGiveScope(t *testing.T) {
	require.Equal(t, tree.Scope{"a", "c"}, tree.ScopeOf(&pb.Run{Plans: []*pb.Plan{
		{Approved: true, Steps: []*pb.Step{{Paths: []string{"a"}}}, AddedPaths: []string{"c"}},
		{Steps: []*pb.Step{{Paths: []string{"b"}}}},
	}}))
}

func TestCleanPatterns(t *testing.T) {
	clean, err := tree.CleanPatterns([]string{"./src/", " src ", "", "."})
	require.NoError(t, err)
	require.Equal(t, []string{"src", "**"}, clean)
	for _, bad := range []string{"../x", "/etc/passwd", ".git/hooks", "a/.GIT/config", "a[", "a\x1b[2J"} {
		_, err := tree.CleanPatterns([]string{bad})
		assert.Error(t, err, bad)
	}
}

func TestAChangeSetIsHeldToTheRules(t *testing.T) {
	base := testbed.View(t, testbed.Files{"src/a.go": "a", "src/dir/b.go": "b", "src/link": "-> dir", "secret": "s"}).Base
	link := &pb.Change{Path: "src/new", Mode: pb.FileMode_FILE_MODE_LINK, Content: []byte("/etc")}
	deleted := func(path string) *pb.Change { return &pb.Change{Path: path, Mode: pb.FileMode_FILE_MODE_DELETED} }
	for refusal, changes := range map[string][]*pb.Change{
		"secret is outside the approved plan": {deleted("secret")},
		"not a path inside":                   {file("src/../secret")},
		"inside .git":                         {file("src/.git/config")},
		"through src/link":                    {file("src/link/c.go")},
		"through src/new":                     {link, file("src/new/passwd")},
		"src/dir is a folder":                 {file("src/dir")},
		"control characters":                  {file("src/a\nb")},
		"no valid mode":                       {{Path: "src/a.go"}},
	} {
		assert.ErrorContains(t, tree.NewView(base, changes).Check(tree.Scope{"src"}), refusal)
	}
	swapped := []*pb.Change{deleted("src/dir/b.go"), file("src/dir"), deleted("src/a.go"), file("src/a.go/c")}
	require.NoError(t, tree.NewView(base, swapped).Check(tree.Scope{"src"}))
	require.Equal(t, []string{"secret", "src/a.go/c", "src/dir", "src/link"}, tree.NewView(base, swapped).Paths())
}

func TestAnArchiveCannotNameAPathOutsideItself(t *testing.T) {
	for _, name := range []string{"../x", "/x", "a//b"} {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		_, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		require.NoError(t, errors.Join(err, w.Close()))
		path := filepath.Join(t.TempDir(), "a.zip")
		require.NoError(t, os.WriteFile(path, data.Bytes(), 0o600))
		_, err = tree.OpenArchive(path)
		require.ErrorContains(t, err, "bad entry")
	}
}
