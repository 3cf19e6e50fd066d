package verifier

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// risksOf gives those of some new files in an empty repository.
func risksOf(ctx context.Context, spec *pb.RunSpec, files map[string][]byte) ([]string, error) {
	var changes []*pb.Change
	var stats []*pb.FileStat
	for name, content := range files {
		changes = append(changes, &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: content})
		stats = append(stats, &pb.FileStat{Path: name, Created: true, Binary: tree.Binary(content)})
	}
	view := tree.NewView(&tree.Archive{}, changes)
	e, err := newEvaluation(ctx, spec, view)
	if err != nil {
		return nil, err
	}
	return e.risks(ctx, view, stats, &pb.Verdict{})
}

func TestEachRuleMarksItsFiles(t *testing.T) {
	spec := &pb.RunSpec{RiskRules: []*pb.RiskRule{{Path: "db/**", Reason: "changes the schema"}}}
	for _, c := range []struct{ path, content, risk string }{
		{"shop.py", "total = 1", ""},
		{"authors.py", "names = []", ""},
		{"test_new.py", "import pytest", ""},
		{"README.md", "Write # noqa, or exit(0).", ""},
		{"main.py", "sys.exit(1)", ""},
		{"main.py", "sys.exit(0)", "adds an exit that can end a check early with code 0"},
		{"pytest.ini", "[pytest]", "changes how the checks run"},
		{"requirements.txt", "flask", "changes dependencies"},
		{".github/workflows/ci.yml", "on: push", "changes CI or deployment"},
		{".gitattributes", "* -diff", "changes how git or agents treat the repository"},
		{"src/UserLogin.java", "", "touches authentication, permissions or payments"},
		{"config.py", "-----BEGIN PRIVATE KEY", "adds what looks like a secret"},
		{"shop.py", "import pytest", "has code that looks at, or speaks for, the test runner"},
		{"shop.py", "import os  # noqa", "silences a linter or a type checker"},
		{"logo.png", "\x00", "has a link, or a binary file that nobody can read in the diff"},
		{"db/1.sql", "drop table a;", "changes the schema"},
	} {
		var want []string
		if c.risk != "" {
			want = []string{c.risk + ": " + c.path}
		}
		risks, err := risksOf(t.Context(), spec, map[string][]byte{c.path: []byte(c.content)})
		require.NoError(t, err)
		assert.Equal(t, want, risks, "%s: %s", c.path, c.content)
	}
}

func TestAChangeToManyFilesIsARisk(t *testing.T) {
	files := map[string][]byte{}
	for i := range largeFiles + 1 {
		files[fmt.Sprint(i, ".py")] = nil
	}
	risks, err := risksOf(t.Context(), &pb.RunSpec{}, files)
	require.NoError(t, err)
	require.Equal(t, []string{"the change is large: 0 lines in 26 files"}, risks)
}

func TestAGiantFileIsARiskWithoutBeingSearched(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY" // the rules would find it
	filler := bytes.Repeat([]byte("a"), 60<<20)
	for start, risk := range map[string]string{
		"\x00": "has a link, or a binary file that nobody can read in the diff: giant.py",
		"":     "adds more than the 4 MiB of text that these rules read: giant.py",
	} {
		risks, err := risksOf(t.Context(), &pb.RunSpec{}, map[string][]byte{"giant.py": append([]byte(start+key), filler...)})
		require.NoError(t, err)
		require.Equal(t, []string{risk}, risks)
	}
}

func TestTheVerifierHeedsACancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	view := tree.NewView(&tree.Archive{}, []*pb.Change{{Path: "a", Mode: pb.FileMode_FILE_MODE_REGULAR}})
	e, err := newEvaluation(ctx, &pb.RunSpec{}, view)
	require.NoError(t, err)
	cancel()

	_, err = e.risks(ctx, view, []*pb.FileStat{{Path: "a"}}, &pb.Verdict{})
	require.ErrorIs(t, err, context.Canceled)
	_, err = newEvaluation(ctx, &pb.RunSpec{}, view)
	require.ErrorIs(t, err, context.Canceled)
	_, err = cancellable{ctx, strings.NewReader("a log")}.Read(make([]byte, 1))
	require.ErrorIs(t, err, context.Canceled)
}

func TestCodeThatNoDetectedCheckReachesIsARisk(t *testing.T) {
	spec := &pb.RunSpec{Detection: &pb.Detection{Projects: []*pb.Project{{Folder: ".", Language: "Go", Check: 1}}}}
	risks, err := risksOf(t.Context(), spec, map[string][]byte{"main.go": nil, "README.md": nil, "tools/report.py": nil})
	require.NoError(t, err)
	require.Equal(t, []string{"changes code that no detected check reaches: tools/report.py"}, risks)
}

func BenchmarkRisksOfAGiantBinaryFile(b *testing.B) {
	files := map[string][]byte{"giant": bytes.Repeat([]byte("\x00abcdefg\n"), 60<<20/9)}
	for b.Loop() {
		_, err := risksOf(b.Context(), &pb.RunSpec{}, files)
		require.NoError(b, err)
	}
}
