package workspace

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	repo := testbed.NewRepo(t, nil)
	var names []string
	for _, dir := range []string{"", "data", "data/gen", "gen", "gen/x/gen", "gen/data/x"} {
		for _, name := range []string{"a.c", "b.md", "a.bak", "1.bak", "{a,b}", "#a", "!a", "a ", "]"} {
			names = append(names, path.Join(dir, name))
			repo.Write(testbed.Files{path.Join(dir, name): ""})
		}
	}
	agree := func(check require.TestingT, root, nested, private string) {
		repo.Write(testbed.Files{".gitignore": root, "gen/.gitignore": nested, ".git/info/exclude": private})
		view := tree.NewView(&tree.Archive{Manifest: tree.Manifest{Excludes: private}}, []*pb.Change{
			{Path: ".gitignore", Content: []byte(root)}, {Path: "gen/.gitignore", Content: []byte(nested)},
		})
		rules := New(view, nil).ignored
		got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !rules.ignores(name, false) })
		// It fails when nothing is ignored.
		want, _ := git.Repo{Dir: repo.Dir}.Isolated().Feed(t.Context(), strings.Join(names, "\n"), "check-ignore", "--stdin")
		require.Equal(check, want, strings.Join(got, "\n"), "%q %q %q", root, nested, private)
	}
	for _, rules := range []string{"data/**\n!data/*.md", "[!a]*.bak", "**/gen/*.c", "[a/[]a]", "\uFEFFa.c\r\n"} {
		agree(t, rules, "", "")
	}
	part := rapid.SampledFrom([]string{
		"*", "**", "***", "data", "gen", "x", "*.c", "*.md", "a*", "?", "?.*", "[!a]*", "[^a-b].bak", "[[:digit:]]*",
		"[]a]", "[a", "{a,b}", "#a", `\#a`, `\!a`, `a\ `, `a\`, "**.c",
	})
	line := rapid.Custom(func(t *rapid.T) string {
		start := rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start")
		parts := rapid.SliceOfN(part, 1, 3).Draw(t, "parts")
		end := rapid.SampledFrom([]string{"", "", "/", " ", "/ ", "\r"}).Draw(t, "end")
		return start + strings.Join(parts, "/") + end + "\n"
	})
	file := rapid.Map(rapid.SliceOfN(line, 0, 4), func(lines []string) string { return strings.Join(lines, "") })
	cases := 500 // each starts git
	if testing.Short() {
		cases = 50
	}
	testbed.Seed(t, cases)
	rapid.Check(t, func(t *rapid.T) { agree(t, file.Draw(t, "root"), file.Draw(t, "nested"), file.Draw(t, "private")) })
}
