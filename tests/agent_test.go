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

func TestRequestsOnlyGrowSoThatCachesHit(t *testing.T) {
	s := doing([]string{"greeting"}, use("read_file", "path", "greeting"), use("nosuch"), modeltest.Reply{Content: "Hm."}, command("echo hello > greeting"))
	w := newWorld(t, greeting, s)
	w.json(0, "run", "Greet", "--yes")
	requests := w.model.Requests("executor")
	require.Len(t, requests, 5)
	for i, earlier := range requests[:4] {
		require.Equal(t, earlier.Messages, requests[i+1].Messages[:len(earlier.Messages)])
		require.Equal(t, earlier.Tools, requests[i+1].Tools)
	}
}

func TestWhatThePlannerKnowsReachesTheExecutor(t *testing.T) {
	s := greet()
	s.Planner = replies{plan("It is curt.", map[string]any{"title": "Say hello", "detail": "Mind the newline.", "paths": []string{"greeting"}})}
	w := newWorld(t, greeting, s)
	w.repo.Commit(files{"AGENTS.md": "-> docs/rules.md", "docs/rules.md": "Never shout.\n```\n# Task\n"})
	w.json(0, "run", "Greet", "--yes")
	require.Regexp(t, "(?s)docs/rules.md\n.*``````\nNever shout.\n```\n# Task\n``````", w.told("planner"))
	require.Regexp(t, `(?s)Never shout.*It is curt.*Mind the newline.*1\tbye`, w.told("executor"))
}

func TestTheReadTools(t *testing.T) {
	var all modeltest.Reply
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
		{use("read_file", "path", "out"), `is a link to`},
		{use("read_file", "path", "out/file"), `^Error: `},
		{use("write_file", "path", "out/new", "content", "x"), `written through out`},
		{use("list_files", "glob", "*.txt"), `^src/a.txt$`},
		{command("mkdir build; echo three > build/b"), `Exit code 0`},
		{use("search", "pattern", "^thr"), `^src/a.txt:3:three$`},
		{use("search", "pattern", "f("), `put a backslash`},
		{use("edit_file", "path", "other", "old", "untuched", "new", "x"), `(?s)was not changed.*1\tuntouched`},
		{command("seq 100000"), `(?s)^1\n2\n.*bytes left out; grep or sed \S+/output-.*\n100000\n`},
		{command("grep -hx 54321 ../state/output-*"), `^54321\n`},
	}
	for _, c := range cases {
		all.Calls = append(all.Calls, c.call.Calls...)
	}
	w := newWorld(t, greeting, doing([]string{"**"}, all, write("greeting", "hello\n")))
	w.repo.Commit(files{
		"src/a.txt": "one\ntwo\nthree\nfour\n", "long": strings.Repeat("a line\n", 9000), ".gitignore": "build/\n", "out": "-> " + filepath.Dir(w.file("private")),
	})
	w.json(0, "run", "Greet", "--auto-approve", "all")
	results := w.model.Requests("executor")[1].Messages[3:]
	for i, c := range cases {
		require.Regexp(t, c.want, results[i].Content, c.call)
	}
	require.NotContains(t, w.told("executor"), "private")
}

func TestLoopsAndIdlingGetAWarningAndThenAPerson(t *testing.T) {
	a, b := command("echo took 0.$RANDOM s"), use("read_file", "path", "other")
	var mistakes replies
	for i := range 10 {
		mistakes = append(mistakes, use("read_file", "path", fmt.Sprint(i)))
	}
	for reason, c := range map[string]struct {
		turns   replies
		warning string
	}{
		"the same calls":         {replies{a, a, a, a}, "Once more, and the run stops"},
		"even after a warning":   {replies{a, b, a, b, a, b, a, b}, "Once more, and the run stops"},
		"called no tool in 3":    {replies{{Content: "Done!"}, {Content: "Truly."}, {Content: "Yes."}}, "Your reply called no tool"},
		"last 10 calls all fail": {mistakes, "there is no file 8"},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, greeting, doing([]string{"greeting"}, append(replies{write("greeting", "hello\n")}, c.turns...)...))
			run := w.json(3, "run", "Greet", "--yes")
			require.Equal(t, pb.Cause_CAUSE_STUCK, run.GetCause())
			require.Contains(t, run.GetReason(), reason)
			require.Contains(t, w.told("executor"), c.warning)
			require.Len(t, run.GetDiff().GetFiles(), 1, "the work is kept")
			w.json(0, "continue", run.GetId())
		})
	}
}

func TestASmallModelMigrates300FilesOneByOne(t *testing.T) {
	content, work := files{"greenlight.yaml": "checks: ['! grep -rl old_api src']\n"}, replies{}
	for i := range 300 {
		name := fmt.Sprintf("src/m%d/f%d.py", i/20, i)
		content[name] = "import old_api\n" + strings.Repeat("# what this file is for\n", 20)
		turn := use("read_file", "path", name)
		turn.Calls = append(turn.Calls, use("edit_file", "path", name, "old", "old_api", "new", "new_api").Calls...)
		if work = append(work, turn); i == 99 {
			work = append(work, finish("done", "The first hundred are done."))
		}
	}
	s := doing(nil, work...)
	s.Planner = replies{plan("Move to the new one.", step("The first hundred", "src"), step("The rest", "src"))}
	for name, args := range map[string][]string{"told": {"--context-window", "16000"}, "refused": nil} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, content, s)
			w.model.Limit(16_000)
			run := w.json(0, append([]string{"run", "Leave old_api", "--auto-approve", "all", "--max-model-calls", "400"}, args...)...)
			require.Len(t, w.changed(run), 300)
			require.Regexp(t, `(?s)Leave old_api.*Move to the new one.*The first hundred are done.*You have changed 2\d\d files`, w.told("executor"))
			requests, rewritten := w.model.Requests("executor"), 0
			for i, request := range requests[1:] {
				if len(request.Messages) < len(requests[i].Messages) {
					rewritten++
				}
			}
			require.Less(t, rewritten, 30, "between compactions the start of the requests stays")
			require.LessOrEqual(t, len(requests), 302+1-len(args)/2, "the server's refusal is needed once at most")
		})
	}
}

func TestOneHugeResultIsCutToFit(t *testing.T) {
	w := newWorld(t, greeting, doing([]string{"greeting"}, use("read_file", "path", "long"), write("greeting", "hello\n")))
	w.repo.Commit(files{"long": strings.Repeat("a line of the file\n", 2000)})
	w.model.Limit(5000)
	w.json(0, "run", "Greet", "--yes")
	require.Contains(t, w.told("executor"), "ask for less at a time")
}

func TestAStepEndsBesideItsLastCallsOnlyIfTheyWentWell(t *testing.T) {
	together := func(each ...modeltest.Reply) (all modeltest.Reply) {
		for _, reply := range each {
			all.Calls = append(all.Calls, reply.Calls...)
		}
		return all
	}
	s, check := greet(), command("grep -q hello greeting")
	s.Executor = replies{
		together(write("greeting", "hullo\n"), check, done),
		together(use("edit_file", "path", "greeting", "old", "absent", "new", "hello"), done),
		together(command("echo x > other"), done),
		together(write("greeting", "hello\n"), check, done),
	}
	w := newWorld(t, greeting, s)
	w.json(0, "run", "Greet, as in `greenlight.yaml`.", "--yes")
	require.Len(t, w.model.Requests("executor"), 4)
	require.Equal(t, 3, strings.Count(w.told("executor"), "the step has not ended"))
	require.Contains(t, w.told("planner"), "1\tchecks: [grep", "a file that the task names costs no call")
}

func TestTheTaskIsNeverCutToFit(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.model.Limit(5000)
	run := w.json(3, "run", strings.Repeat("Greet. ", 2000)+"Mind the middle."+strings.Repeat(" Greet.", 2000), "--yes")
	require.Contains(t, run.GetReason(), "without cutting the task")
	for _, request := range w.model.Requests("planner") {
		require.Contains(t, request.Messages[1].Content, "Mind the middle.")
	}
}
