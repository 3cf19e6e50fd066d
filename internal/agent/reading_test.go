package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

const cart = `class Cart:
    """A type of thing."""

    @property
    def total(self):
        return 1

    def add_item(
        self,
    ):
        if self.full(1):
            pass


def total():
    pass
`

var padding = strings.Repeat("x = 'only here to make the file long'\n", 300)

func factsOf(t *testing.T, task string, files testbed.Files) agent.Facts {
	return agent.Facts{Run: &pb.Run{Spec: &pb.RunSpec{Task: task}}, View: testbed.View(t, files)}
}

func TestOutlinesSymbolsAndContext(t *testing.T) {
	read := func(path string, more ...any) modeltest.Reply {
		return modeltest.Use("read_file", append([]any{"path", path}, more...)...)
	}
	cases := []struct {
		call modeltest.Reply
		want string
	}{
		{read("long.py"), `^long.py has 316 lines. Its outline:\nCart 1-12\n total 4-6\n add_item 8-12\ntotal 15-316$`},
		{read("long.py", "start_line", 1), `^1\tclass Cart:\n`},
		{read("long.py", "symbol", "Cart.total"), `^4\t    @property\n5\t.*\n6\t        return 1\n$`},
		{read("long.py", "symbol", "absent"), `^No definition of absent was found. long.py has`},
		{read("short.py", "symbol", "total"), `(?s)^4\t.*return 1\n15\tdef total`},
		{read("short.py", "symbol", "absent"), `^1\tclass Cart:\n`},
		{read("long.md"), `\nOne 1-5\n Two 2-5\nThree 6-306$`},
		{modeltest.Use("search", "pattern", "return|property", "path", "short.py", "context", 1), `^== short.py\n3\t\n4\t.*\n5\t.*\n6\t.*\n7\t$`},
		{modeltest.Use("search", "pattern", "^class|^def", "path", "short.py", "context", 1), `(?s)^== short.py\n1\t.*== short.py\n14\t.*pass$`},
		{modeltest.Use("search", "pattern", "long", "glob", "long.py", "context", 1e6), `Narrow the search`},
	}
	var all modeltest.Reply
	for _, c := range cases {
		all = together(all, c.call)
	}
	f := newFixture(t, all, done)
	files := testbed.Files{"short.py": cart, "long.py": cart + padding, "long.md": "# One\n## Two\n```\n# code\n```\n# Three\n" + padding}
	f.brief.Tools = append(f.brief.Tools, agent.Files{View: testbed.View(t, files)}.Tools()...)
	f.finishes()
	for i, c := range cases {
		assert.Regexp(t, c.want, f.toolResults()[i], c.call)
	}
}

func TestRangesAsAPlannerWritesThem(t *testing.T) {
	files := factsOf(t, "", testbed.Files{
		"a.py":   cart,
		"a.go":   "package a\n\n// Add adds.\nfunc (c *Cart) Add(n int) {\n\tif c.full(n) {\n\t}\n}\n\nfunc Sum[T any]() {}\n",
		"a.ts":   "export const add = (a: number) => {\r\n};\r\nclass A {\r\n  async load(id: string): Promise<void> {\r\n  }\r\n}\r\n",
		"a.rs":   "impl<T> Cart<T> {\n    #[inline]\n    pub(crate) fn add(&self) {\n    }\n    fn other() {}\n}\n",
		"A.java": "public class A {\n  public List<String> names(int n) throws IOException {\n  }\n  void other() {\n  }\n}\n",
	}).Files()
	for given, want := range map[string]string{
		"a.py:2-3":              "2-3",
		"/workspace/a.py:L5-L6": "5-6",
		"a.py:1, 15-900":        "1-1 15-16",
		"a.py":                  "1-16",
		"a.py:add_item":         "8-12",
		"a.go:Cart.Add":         "3-7",
		"a.go:Sum":              "9-9",
		"a.ts:add":              "1-2",
		"a.ts:A.load":           "4-6",
		"a.rs:Cart::add":        "2-4",
		"A.java:names":          "2-3",
		"a.py:9-2":              "",
		"a.py:absent":           "",
		"absent.py:1-2":         "",
		"../a.py:1":             "",
	} {
		var got []string
		for _, r := range files.Ranges([]string{given}) {
			got = append(got, fmt.Sprintf("%d-%d", r.GetFirst(), r.GetLast()))
		}
		assert.Equal(t, want, strings.Join(got, " "), given)
	}
}

func TestTheExecutorStartsWithTheRangesAndTheOtherShortFiles(t *testing.T) {
	facts := factsOf(t, "", testbed.Files{"a.py": cart, "b.py": "b\n", "long.py": padding, "huge.py": strings.Repeat(padding, 4)})
	lines := facts.Files().Ranges([]string{"a.py:6", "a.py:4-5", "a.py:16", "huge.py"})
	facts.Plans = []*pb.Plan{{Steps: []*pb.Step{{Paths: []string{"a.py", "b.py", "long.py"}, Lines: lines}}}}
	require.Equal(t, []agent.Excerpt{
		{Path: "a.py", Lines: "lines 4-6 of 16", Text: "    @property\n    def total(self):\n        return 1"},
		{Path: "a.py", Lines: "lines 16-16 of 16", Text: "    pass"},
		{Path: "huge.py", Lines: "lines 1-1200 of 1200", Text: "[Too long to give here. Read what you need of it.]"},
		{Path: "b.py", Text: "1\tb\n"},
	}, facts.Planned())
}

func TestThePlannerIsToldWhereTheTasksNamesAre(t *testing.T) {
	start := factsOf(t, "The total is wrong after add_item(), as are `padded` and no_such_name.", testbed.Files{
		"shop/cart.py":       cart + "def padded():\n" + padding,
		"shop/cart.pyi":      cart,
		"shop/AGENTS.md":     "Count in cents.",
		"tests/test_cart.py": "def test_a():\n  add_items()\n  add_item()\ndef test_b():\n  add_item()\n  add_item()\n",
		".github/a/ci.yml":   "",
	}).Start()
	assert.Equal(t, "add_item: shop/cart.py:8-12; tested at tests/test_cart.py:4-6\npadded: shop/cart.py:17-317", start.Leads)
	require.Len(t, start.Excerpts, 1, "a long definition is left for the planner to ask for")
	assert.Equal(t, "lines 8-12", start.Excerpts[0].Lines)
	assert.Len(t, start.Instructions, 1)
	assert.Equal(t, ".github/ (1 file)\nshop/: AGENTS.md, cart.py, cart.pyi\ntests/: test_cart.py", start.Map())
}
