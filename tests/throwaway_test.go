package tests

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func inOneReply(each ...modeltest.Reply) (all modeltest.Reply) {
	for _, reply := range each {
		all.Calls = append(all.Calls, reply.Calls...)
	}
	return all
}

func TestThePlannerAndTheReviewerRunCommandsThatLeaveNothing(t *testing.T) {
	s := greet()
	s.Planner = replies{
		inOneReply(
			command("cat greeting; echo spoilt > other; touch left; false"),
			command(`cat other; echo "proxy=$HTTPS_PROXY" $(ls /sys/class/net)`),
			command("no-such-program"),
			use("run_command", "command", "sleep 600", "timeout_seconds", 0.1),
			s.Planner[0],
		),
		s.Planner[0],
	}
	s.Executor = append(replies{write("/tmp/a/b", "scratch\n"), command("cat /tmp/a/b other; ls left")}, s.Executor...)
	s.Reviewer = replies{command("cat greeting other; echo again > greeting")}
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage)
	// With one slot, each throwaway sandbox must be gone before the next job can start.
	run := w.json(0, "run", "Greet", "--yes", "--allow-host", "example.test", "--slots", "1")

	require.Regexp(t, `(?s)bye\n\[Exit code 1\].*spoilt\nproxy= lo\n.*not on the list.*Timed out.*nothing was submitted`, w.told("planner"))
	require.Regexp(t, `scratch\nuntouched\n.*left: No such file`, w.told("executor"))
	require.Contains(t, w.told("reviewer"), "hello\nuntouched\n[Exit code 0]")
	require.Equal(t, []string{"greeting"}, w.changed(run))
	require.Equal(t, "hello", w.repo.Git("show", run.GetBranch()+":greeting"))
	require.Empty(t, w.containers(run))
}

func TestThereIsNoThrowawaySandboxWithoutIsolationOrAgainstTheOperator(t *testing.T) {
	check := func(w *world, flags ...string) {
		w.json(0, append([]string{"run", "Greet", "--yes"}, flags...)...)
		for _, role := range []string{"planner", "reviewer"} {
			require.False(w, w.model.Requests(role)[0].Offers("run_command"), role)
		}
	}
	t.Run("local", func(t *testing.T) { check(newWorld(t, greeting, greet())) })
	t.Run("turned off", func(t *testing.T) {
		check(newWorld(t, greeting, greet()).inDocker(testbed.BareImage), "--no-throwaway")
	})
}

func TestAPlannerGoesOnWhenItsSandboxsExecutorIsKilled(t *testing.T) {
	thinking, replaced := make(chan struct{}), make(chan struct{})
	second := command("ls left")
	second.Before = func(*http.Request) {
		close(thinking)
		<-replaced
	}
	s := greet()
	s.Planner = append(replies{command("touch left"), second}, s.Planner...)
	s.Reviewer = replies{command("cat greeting")}
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage)
	permissions, err := os.ReadFile("../deploy/nats/permissions.conf")
	require.NoError(t, err)
	nats := startNATS(t, regexp.MustCompile(`\$\w+_PASSWORD`).ReplaceAllString(string(permissions), "the-password"))
	as := func(service string) []string {
		return []string{service, "--nats", nats, "--nats-creds", w.file(service + ":the-password"), "--data-dir", t.TempDir()}
	}
	start := func(service string) *process { return w.start(append([]string{"serve"}, as(service)...)...) }
	w.set("GREENLIGHT_SERVER=" + w.serve(as("gateway")...))
	workers := []*process{start("planner"), start("verifier")}
	executor := start("executor")

	following := w.start("run", "Greet", "--yes", "--json")
	testbed.Receive(t, thinking)
	require.NoError(t, executor.Process.Kill())
	executor.wait()
	workers = append(workers, start("executor"))
	close(replaced)

	following.wait().exits(0)
	require.Regexp(t, `(?s)left: No such file.*This ran in a new sandbox`, w.told("planner"))
	require.Len(t, w.model.Requests("planner"), 3)
	require.Contains(t, w.told("reviewer"), "hello\n[Exit code 0]")
	for _, worker := range workers {
		require.NotContains(t, worker.stderr.String(), "Violation")
	}
}

func TestAFixTakesThreeCallsAndNothingIsReadTwice(t *testing.T) {
	content := files{
		"greenlight.yaml": "checks: [grep -q hello a/greeting]\n",
		"a/greeting":      strings.Repeat("far above\n", 2000) + "bye\nbelow\n",
		"a/AGENTS.md":     "Never shout.",
	}
	step := map[string]any{"title": "Say hello", "paths": []string{"a/greeting"}, "lines": []string{"a/greeting:2001-2002"}}
	w := newWorld(t, content, script{
		Planner: replies{
			use("submit_plan", "summary", "It is curt.", "failing_test", "the grep", "limits", "Only English.", "steps", []any{step}),
		},
		Executor: replies{inOneReply(
			use("edit_file", "path", "a/greeting", "old", "bye", "new", "hello"),
			command("grep -c hello a/greeting"),
			use("finish_step", "outcome", "done", "summary", "Did it.", "limits", "Not the farewell."),
		)},
		Reviewer: replies{use("submit_review", "approve", true, "findings", []string{}, "notes", []string{"It could be warmer."},
			"summary", "Say hello\n\nOnly in English.")},
	})
	out := w.cli("run", "Greet", "--yes", "--json").exits(0).says("Fails first: the grep", "blocks nothing: It could be warmer.")
	run := out.run()
	require.Len(t, w.model.Requests(""), 3)
	require.Regexp(t, "(?s)Never shout.*lines 2001-2002 of 2002\n\n```\nbye\nbelow\n```", w.told("executor"))
	require.NotContains(t, w.told("executor"), "far above")
	require.Regexp(t, `(?s)Only English.*Not the farewell.*\$ grep -c hello a/greeting\n1\n.*passes its checks`, w.told("reviewer"))
	require.Contains(t, w.repo.Git("log", "-1", "--format=%B", run.GetBranch()), "Say hello\n\nOnly in English.")
}
