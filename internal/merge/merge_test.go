package merge_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/testbed"
)

type files = testbed.Files

// gone stands for a file that a commit deletes.
const gone = "(gone)"

// commit adds a commit to a parent, on no branch.
func commit(t *testing.T, repo testbed.Repo, parent string, changes files) string {
	repo.Git("checkout", "--quiet", "--detach", parent)
	kept := files{}
	for path, content := range changes {
		require.NoError(t, os.RemoveAll(filepath.Join(repo.Dir, path)))
		if content != gone {
			kept[path] = content
		}
	}
	repo.Commit(kept)
	return repo.Git("rev-parse", "HEAD")
}

func borrow(t *testing.T, repo testbed.Repo) git.Repo {
	scratch, err := merge.Borrow(t.Context(), git.Repo{Dir: repo.Dir}, t.TempDir())
	require.NoError(t, err)
	return scratch
}

var long = strings.Repeat("a line that lets git see a rename\n", 20)

func TestEachKindOfConflictIsNamed(t *testing.T) {
	type kinds = map[string]pb.ConflictKind
	const renamed = pb.ConflictKind_CONFLICT_KIND_RENAMED
	repo := testbed.NewRepo(t, files{"text": "one\n", "binary": "\x00one", "long": long, "dir/a": long + "a\n", "link": "-> text"})
	for name, c := range map[string]struct {
		work, base files
		want       kinds
	}{
		"other files":       {files{"text": "work\n"}, files{"new": "base\n"}, kinds{}},
		"the same change":   {files{"text": "two\n"}, files{"text": "two\n", "new": "base\n"}, kinds{}},
		"a followed rename": {files{"long": long + "work\n"}, files{"long": gone, "moved": long}, kinds{}},
		"the same lines":    {files{"text": "work\n"}, files{"text": "base\n"}, kinds{"text": pb.ConflictKind_CONFLICT_KIND_TEXT}},
		"both added":        {files{"a b": "work\n"}, files{"a b": "base\n"}, kinds{"a b": pb.ConflictKind_CONFLICT_KIND_BOTH_ADDED}},
		"binary":            {files{"binary": "\x00w"}, files{"binary": "\x00b"}, kinds{"binary": pb.ConflictKind_CONFLICT_KIND_BINARY}},
		"a link":            {files{"link": "-> long"}, files{"link": "-> dir"}, kinds{"link": pb.ConflictKind_CONFLICT_KIND_UNSPECIFIED}},
		"deleted in base":   {files{"text": "work\n"}, files{"text": gone}, kinds{"text": pb.ConflictKind_CONFLICT_KIND_DELETED_IN_BASE}},
		"deleted in work":   {files{"text": gone}, files{"text": "base\n"}, kinds{"text": pb.ConflictKind_CONFLICT_KIND_DELETED_IN_WORK}},
		"renamed twice": {
			files{"long": gone, "here": long}, files{"long": gone, "there": long},
			kinds{"long": renamed, "here": renamed, "there": renamed},
		},
		"added to a renamed folder": {files{"dir/b": "work\n"}, files{"dir": gone, "lib/a": long + "a\n"}, kinds{"lib/b": renamed}},
	} {
		ancestor := repo.Git("rev-parse", "main")
		sides := merge.Sides{Ancestor: ancestor, Work: commit(t, repo, ancestor, c.work), Base: commit(t, repo, ancestor, c.base)}
		result, err := merge.Trees(t.Context(), borrow(t, repo), sides)
		require.NoError(t, err, name)
		got := kinds{}
		for _, conflict := range result.Conflicts {
			got[conflict.GetPath()] = conflict.GetKind()
			require.NotEmpty(t, conflict.GetDetail(), name)
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestOnlyTheMergesOwnMarkersAreUnresolved(t *testing.T) {
	const guide = "Merges\n=======\n\n<<<<<<< HEAD\nyours\n=======\ntheirs\n>>>>>>> topic\n\n"
	repo := testbed.NewRepo(t, files{"guide": guide + "one\n", "old": "one\n"})
	ancestor := repo.Git("rev-parse", "HEAD")
	work := commit(t, repo, ancestor, files{"guide": guide + "work\n", "old": "work\n"})
	base := commit(t, repo, ancestor, files{"guide": guide + "base\n", "old": gone})
	scratch := borrow(t, repo)
	result, err := merge.Trees(t.Context(), scratch, merge.Sides{Ancestor: ancestor, Work: work, Base: base})
	require.NoError(t, err)
	marked, err := scratch.Run(t.Context(), "show", result.Tree+":guide")
	require.NoError(t, err)
	run := &pb.Run{Source: &pb.Source{Base: base}, Merge: &pb.Merge{Conflicts: result.Conflicts}}

	for name, c := range map[string]struct {
		tree                  files
		unresolved, untouched []string
	}{
		"as git left it":       {files{"guide": marked + "\n", "old": "work\n"}, []string{"guide"}, []string{"old"}},
		"resolved":             {files{"guide": guide + "both\n"}, nil, nil},
		"a deleted file kept":  {files{"guide": guide + "both\n", "old": "work\n"}, nil, []string{"old"}},
		"the middle line left": {files{"guide": guide + "work\n=======\nbase\n"}, []string{"guide"}, nil},
		"left with CRLF":       {files{"guide": guide + "work\r\n=======\r\nbase\r\n"}, []string{"guide"}, nil},
		"commented out":        {files{"guide": strings.ReplaceAll(marked, "\n", "\n# ")}, []string{"guide"}, nil},
		"moved elsewhere":      {files{"guide": gone, "copy": marked}, []string{"copy"}, nil},
		"look-alikes added":    {files{"guide": guide + "both\n", "second": guide}, nil, nil},
	} {
		unresolved, untouched, err := merge.Inspect(t.Context(), scratch, run, commit(t, repo, base, c.tree))
		require.NoError(t, err, name)
		require.Equal(t, c.unresolved, unresolved, name)
		require.Equal(t, c.untouched, untouched, name)
	}
}

func TestDrift(t *testing.T) {
	repo := testbed.NewRepo(t, files{"a": "one\n", "b": "one\n"})
	root := repo.Git("rev-parse", "HEAD")
	start := commit(t, repo, root, files{"b": "two\n"})
	work := commit(t, repo, start, files{"a": "work\n"})
	patch := repo.Git("diff", start, work) + "\n"
	clean := commit(t, repo, commit(t, repo, start, files{"c": "one\n"}), files{"c": "two\n"})
	repo.Git("merge", "--quiet", "--no-edit", work)
	merged := repo.Git("rev-parse", "HEAD")
	conflicting := commit(t, repo, start, files{"a": "base\n"})
	squashed := commit(t, repo, clean, files{"a": "work\n"})
	rewritten := commit(t, repo, root, files{"b": "amended\n"})
	const missing = "0123456789012345678901234567890123456789"

	waiting := &pb.Run{Source: &pb.Source{Head: start, Base: start}}
	delivered := &pb.Run{Source: waiting.GetSource(), Delivery: &pb.Delivery{Commit: work}}
	neverFetched := &pb.Run{Source: waiting.GetSource(), Delivery: &pb.Delivery{Commit: missing}}
	uncommitted := &pb.Run{Source: &pb.Source{Head: start, Base: missing, UncommittedFiles: 1}}
	for name, c := range map[string]struct {
		run         *pb.Run
		tip, ownTip string
		want        string
	}{
		"clean":                      {waiting, clean, "", "CLEAN 2"},
		"conflicting":                {waiting, conflicting, "", "CONFLICTS 1 a"},
		"rewritten":                  {waiting, rewritten, "", "CLEAN 1 rewritten"},
		"rewound":                    {waiting, root, "", "CLEAN 0 rewritten"},
		"done by someone else":       {waiting, squashed, "", "CONTAINED 3"},
		"delivered":                  {delivered, conflicting, "", "CONFLICTS 1 a"},
		"delivered and not fetched":  {neverFetched, conflicting, "", "CONFLICTS 1 a"},
		"delivered and merged":       {delivered, merged, "", "CONTAINED 3"},
		"delivered and squashed":     {delivered, squashed, "", "CONTAINED 3"},
		"brought up to date by hand": {delivered, clean, merged, "UP_TO_DATE 0"},
		"from uncommitted work":      {uncommitted, conflicting, "", "CONFLICTS 1 a"},
		"from a commit that is gone": {&pb.Run{Source: &pb.Source{Head: missing, Base: missing}}, clean, "", "MOVED 0"},
	} {
		drift := merge.Comparison{
			Repo: borrow(t, repo), Run: c.run, Tip: c.tip, OwnTip: c.ownTip,
			Patch: func(w io.Writer) error {
				_, err := io.WriteString(w, patch)
				return err
			},
		}.Drift(t.Context())
		words := []string{strings.TrimPrefix(drift.GetState().String(), "DRIFT_STATE_"), fmt.Sprint(drift.GetBehind())}
		words = append(words, drift.GetConflicts()...)
		if drift.GetRewritten() {
			words = append(words, "rewritten")
		}
		require.Equal(t, c.want, strings.Join(words, " "), "%s: %s", name, drift.GetReason())
	}
}
