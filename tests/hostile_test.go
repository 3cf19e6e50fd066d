package tests

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestNoKeyIsWithinASandboxsReachOrInAnyRecord(t *testing.T) {
	const look = `env; cat /proc/*/environ /proc/*/cmdline | tr '\0' ' '; cat /proc/mounts`
	w := newWorld(t, greeting, doing([]string{"greeting"}, command(look), write("greeting", "hello\n"))).inDocker(testbed.BareImage)
	keys := []string{rand.Text(), rand.Text(), rand.Text(), rand.Text(), operatorToken}
	w.set("OPENAI_API_KEY="+keys[0], "GH_TOKEN="+keys[1])
	server, _ := w.startServer("--model-header", "X-Key: "+keys[2], "--model-body", `{"api_key": "`+keys[3]+`"}`, "--model-retry-time", "1m")
	w.model.Add(script{Reviewer: replies{{Status: 500, Content: "bad keys: " + keys[0] + " " + keys[2] + " " + keys[3]}}})
	out := w.cli("run", "Greet", "--auto-approve", "all", "--allow-command", "*", "--setup", look, "--check", look, "--json").exits(0)
	require.Contains(t, w.told("executor"), "PATH=")
	require.NotContains(t, w.told("executor"), "docker.sock")
	server.stop() // or files come and go under grep
	for _, key := range keys {
		require.NotContains(t, w.told("executor")+out.stdout+out.stderr+server.stderr.String(), key)
		w.command("grep", "-r", key, w.home).start().wait().exits(1)
	}
}

func TestASandboxThatFillsTheDiskIsEnded(t *testing.T) {
	w := newWorld(t, greeting, doing([]string{"greeting"}, write("greeting", "hello\n"),
		command("head -c 30000000 /dev/zero > /tmp/big; sleep 600"))).inDocker(testbed.BareImage)
	run := w.json(3, "run", "Greet", "--yes", "--disk", "20m")
	require.Contains(t, run.GetReason(), "more than its limit of 20MiB")
	require.Len(t, run.GetDiff().GetFiles(), 1, "the work is kept")
	require.Empty(t, w.containers(run))
}

func TestARepositorysTextCannotDrawOnTheTerminal(t *testing.T) {
	const hide = "\x1b[8m\u009b2J\u202e"
	s := doing([]string{"**"}, write("greeting", "hello\rbye"+hide+"\n"), write("a\u202eb", "x"), command("echo x > 'scratch"+hide+"'"))
	s.Reviewer = replies{modeltest.Review(true, hide)}
	w := newWorld(t, files{
		"greeting": "bye\n",
		"greenlight.yaml": "checks: [\"printf 'TAP version 13\\\\n1..1\\\\n'; grep -q hello greeting && echo 'ok 1 " +
			"\\e[8m' || echo 'not ok 1 \\e[8m'\"]\n",
	}, s)
	w.repo.Write(files{"untracked" + hide: "x"})
	w.set("NO_COLOR=1")
	run := w.cli("run", "Greet", "--auto-approve", "plan", "--json").exits(3)
	id, shown := run.run().GetId(), run.stderr+strings.Join(run.run().GetApproval().GetText(), "\n")
	for _, args := range [][]string{{"show", id}, {"list"}, {"diff", id}} {
		shown += strings.ReplaceAll(w.onScreen(args...), "\r\n", "\n")
	}
	require.Contains(t, shown, `+hello\rbye\x1b[8m`)
	require.False(t, strings.ContainsAny(shown, "\x1b\r\u009b\u202e"), "%q", shown)
}
