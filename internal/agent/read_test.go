package agent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestTheReadTools(t *testing.T) {
	use := modeltest.Use
	cases := []struct {
		call modeltest.Reply
		want string
	}{
		{use("read_file", "path", "/workspace/src/a.txt", "start_line", 2, "end_line", 3), `^2\ttwo\n3\tthree\n$`},
		{use("read_file", "path", "src/a.txt", "start_line", 9), `has lines 1 to 4`},
		{use("read_file", "path", "src/a.txt", "start_line", "two"), `start_line cannot be a JSON string`},
		{use("read_file"), `needs the argument "path"`},
		{use("read_file", "path", "a.txt"), `did you mean src/a.txt`},
		{use("read_file", "path", "src"), `is a folder`},
		{use("read_file", "path", "long"), `start_line \d+\.\]$`},
		{use("read_file", "path", "../outside"), `outside the repository`},
		{use("read_file", "path", "link"), `is a link to src/a.txt`},
		{use("read_file", "path", "binary"), `is a binary file of 3 bytes`},
		{use("list_files", "glob", "*.txt"), `^src/a.txt$`},
		{use("list_files", "path", "absent"), `has no files at absent`},
		{use("search", "pattern", "^thr"), `^src/a.txt:3:three$`},
		{use("search", "pattern", "a line"), `the first 100 lines that match`},
		{use("search", "pattern", "f("), `put a backslash`},
	}
	var all modeltest.Reply
	for _, c := range cases {
		all = together(all, c.call)
	}
	f := newFixture(t, all, done)
	view := testbed.View(t, testbed.Files{
		"src/a.txt": "one\ntwo\nthree\nfour\n",
		"long":      strings.Repeat("a line\n", 9000),
		"link":      "-> src/a.txt",
		"binary":    "a\x00b",
	})
	f.brief.Tools = append(f.brief.Tools, agent.Files{View: view}.Tools()...)
	f.finishes()
	for i, c := range cases {
		require.Regexp(t, c.want, f.toolResults()[i], c.call)
	}
}
