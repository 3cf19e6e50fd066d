package tests

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

func TestWhatThePlannerKnowsReachesTheExecutor(t *testing.T) {
	s := greet()
	s.Planner = replies{
		plan("It is curt.", map[string]any{"title": "Say hello", "detail": "Mind the newline.", "paths": []string{"greeting"}}),
	}
	w := newWorld(t, greeting, s)
	w.repo.Commit(files{"AGENTS.md": "-> docs/rules.md", "docs/rules.md": "Never shout.\n```\n# Task\n"})
	w.json(0, "run", "Greet", "--yes")
	require.Regexp(t, "(?s)docs/: rules.md\n.*``````\nNever shout.\n```\n# Task\n``````", w.told("planner"))
	require.Regexp(t, `(?s)Never shout.*It is curt.*Mind the newline.*1\tbye`, w.told("executor"))
}

func TestToolsSeeTheSandboxAndNothingBeyondIt(t *testing.T) {
	var all modeltest.Reply
	cases := []struct {
		call modeltest.Reply
		want string
	}{
		{use("read_file", "path", "/workspace/src/a.txt", "start_line", 3), `^3\tthree\n4\tfour\n$`},
		{use("read_file", "path", "out"), `is a link to`},
		{use("read_file", "path", "out/file"), `^Error: `},
		{command("mkdir build; echo three > build/b"), `Exit code 0`},
		{use("search", "pattern", "^thr"), `^src/a.txt:3:three$`},
		{command("seq 100000"), `(?s)^1\n2\n.*bytes left out; grep or sed \S+/output-.*\n100000\n`},
		{command("grep -hx 54321 ../state/output-*"), `^54321\n`},
		{use("write_file", "path", "out/new", "content", "x"), `written through out`},
		{use("edit_file", "path", "other", "old", "untuched", "new", "x"), `(?s)was not changed.*1\tuntouched`},
	}
	for _, c := range cases {
		all.Calls = append(all.Calls, c.call.Calls...)
	}
	w := newWorld(t, greeting, doing([]string{"**"}, all, write("greeting", "hello\n")))
	w.repo.Commit(files{
		"src/a.txt":  "one\ntwo\nthree\nfour\n",
		".gitignore": "build/\n",
		"out":        "-> " + filepath.Dir(w.file("private")),
	})
	w.json(0, "run", "Greet", "--auto-approve", "all")
	results := w.model.Requests("executor")[1].Messages[3:]
	for i, c := range cases {
		require.Regexp(t, c.want, results[i].Content, c.call)
	}
	require.NotContains(t, w.told("executor"), "private")
}

func TestAStepEndsBesideItsLastCallsOnlyIfTheyWentWell(t *testing.T) {
	s, check := greet(), command("grep -q hello greeting")
	s.Executor = replies{
		inOneReply(write("greeting", "hullo\n"), check, done),
		inOneReply(use("edit_file", "path", "greeting", "old", "absent", "new", "hello"), done),
		inOneReply(command("echo x > other"), done),
		inOneReply(write("greeting", "hello\n"), check, done),
	}
	w := newWorld(t, greeting, s)
	w.json(0, "run", "Greet, as in `greenlight.yaml`.", "--yes")
	require.Len(t, w.model.Requests("executor"), 4)
	require.Equal(t, 3, strings.Count(w.told("executor"), "the step has not ended"))
	require.Contains(t, w.told("planner"), "1\tchecks: [grep", "a file that the task names costs no call")
}

func TestAStuckModelNeedsAPersonAndItsWorkIsKept(t *testing.T) {
	again := command("echo took 0.$RANDOM s")
	w := newWorld(t, greeting, doing([]string{"greeting"}, write("greeting", "hello\n"), again, again, again, again))
	run := w.json(3, "run", "Greet", "--yes")
	require.Equal(t, pb.Cause_CAUSE_STUCK, run.GetCause())
	require.Contains(t, run.GetReason(), "the same calls")
	require.Len(t, run.GetDiff().GetFiles(), 1)
	w.json(0, "continue", run.GetId())
}

func TestASmallModelMigrates300FilesOneByOne(t *testing.T) {
	content := files{"greenlight.yaml": "checks: ['! grep -rl old_api src']\n"}
	var work replies
	for i := range 300 {
		name := fmt.Sprintf("src/m%d/f%d.py", i/20, i)
		content[name] = "import old_api\n" + strings.Repeat("# what this file is for\n", 20)
		turn := use("read_file", "path", name)
		turn.Calls = append(turn.Calls, use("edit_file", "path", name, "old", "old_api", "new", "new_api").Calls...)
		work = append(work, turn)
		if i == 99 {
			work = append(work, finish("done", "The first hundred are done."))
		}
	}
	s := doing(nil, work...)
	s.Planner = replies{plan("Move to the new one.", step("The first hundred", "src"), step("The rest", "src"))}
	w := newWorld(t, content, s)
	w.model.Limit(16_000)

	out := w.cli("run", "Leave old_api", "--auto-approve", "all", "--max-model-calls", "400", "--context-window", "16000", "--json")
	run := out.exits(0).says("compacted the conversation").run()
	require.Len(t, w.changed(run), 300)
	require.Regexp(t, `(?s)Leave old_api.*Move to the new one.*The first hundred are done.*You have changed 2\d\d files`, w.told("executor"))
	require.Len(t, w.model.Requests("executor"), 302, "none was too long")
}
