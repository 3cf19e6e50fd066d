package verifier

import (
	"bytes"
	"context"
	"strings"
	"testing"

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
