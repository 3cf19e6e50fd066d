package delivery

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func treeWith(t *testing.T, repo repository, files testbed.Files) string {
	var changes []*pb.Change
	for name, content := range files {
		changes = append(changes, &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(content)})
	}
	treeID, err := repo.writeTree(t.Context(), changes)
	require.NoError(t, err)
	return treeID
}

func TestAnInterdiffHoldsOnlyWhatTheWorkChanged(t *testing.T) {
	const middle = "1\n2\n3\n4\n5\n6\n7\n"
	base := testbed.Files{"a": "top\n" + middle + "end\n", "b é\t": "b\n", "c": "c\n"}
	first := testbed.Files{"a": "TOP\n" + middle + "end\n", "b é\t": "ours\n", "new": "diff --git a/c b/c\n\x00"}
	for name, c := range map[string]struct {
		upstream, second testbed.Files
		lines            string
		redone           []string
	}{
		"the same work":   {},
		"one more line":   {second: testbed.Files{"c": "c\nmore\n"}, lines: "+more"},
		"work taken back": {second: testbed.Files{"b é\t": "b\n"}, lines: "-ours +b"},
		"a clean merge": {
			upstream: testbed.Files{"a": "top\n" + middle + "theirs\n", "c": "theirs\n"},
			second:   testbed.Files{"a": "TOP\n" + middle + "theirs\n"},
		},
		"a conflict": {
			upstream: testbed.Files{"b é\t": "theirs\n", "c": "theirs\n"},
			second:   testbed.Files{"b é\t": "theirs\nours\n"},
			lines:    "+ours",
			redone:   []string{"b é\t"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := testbed.Bus(t)
			committer, run := Committer{Blobs: b}, &pb.Run{Id: "run"}
			old := repositoryOf(t, base)
			patch, err := committer.storeOutput(t.Context(), old, run,
				"diff-tree", "--patch", "--binary", old.base.Manifest.Base, treeWith(t, old, first))
			require.NoError(t, err)

			newBase, second := maps.Clone(base), maps.Clone(first)
			maps.Copy(newBase, c.upstream)
			maps.Copy(second, c.second)
			repo := repositoryOf(t, newBase)
			since, err := committer.interdiff(t.Context(), run, repo, &pb.ShownDiff{Patch: patch}, treeWith(t, repo, second))
			require.NoError(t, err)

			text, err := b.Head(t.Context(), since.GetPatch(), 1<<20)
			require.NoError(t, err)
			require.Equal(t, c.lines, changedLines(string(text)))
			require.Equal(t, c.redone, since.GetRedonePaths())
			require.Equal(t, c.lines == "", len(since.GetFiles()) == 0)
		})
	}
}

func changedLines(patch string) string {
	var changed []string
	for line := range strings.Lines(patch) {
		isHeader := strings.HasPrefix(line, "+++") || strings.HasPrefix(line, "---")
		if !isHeader && strings.ContainsAny(line[:1], "+-") {
			changed = append(changed, strings.TrimSpace(line))
		}
	}
	return strings.Join(changed, " ")
}
