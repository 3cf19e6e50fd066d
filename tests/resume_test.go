package tests

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// halfway is a model that does some work with a command, and then stalls.
func halfway() (script, <-chan struct{}) {
	s := greet()
	held, arrived := stall(done)
	s.Executor = replies{command("echo hello >> greeting"), held}
	return s, arrived
}

func TestARunSurvivesItsHost(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			s, arrived := halfway()
			w := newWorld(t, greeting, s).inDocker(testbed.BareImage)
			first := w.start("run", "Greet", "--yes")
			id := first.await(`Run (\w+)`)[1]
			testbed.Receive(t, arrived)
			container := w.containers(&pb.Run{Id: id})
			require.NoError(t, first.Process.Signal(signal))
			ended := first.wait()
			if signal == syscall.SIGINT {
				ended.exits(130).says("To resume: greenlight watch " + id)
			}
			w.command("docker", "wait", container).start().wait()

			run := w.json(0, "watch", id)
			require.Equal(t, "bye\nhello\n", w.repo.Show(run.GetBranch(), "greeting"), "the command's effect lands once")
			require.Len(t, w.model.Requests(""), 6, "only the call in flight is repeated")
			require.Contains(t, w.told("executor"), "The sandbox was rebuilt")
			require.Empty(t, w.containers(run))
		})
	}
}

func TestAJoinerTakesOverFromAHostThatLeaves(t *testing.T) {
	s, arrived := halfway()
	w := newWorld(t, greeting, s).withRaceDetector()
	host := w.start("run", "Greet", "--yes")
	id := host.await(`Run (\w+)`)[1]
	testbed.Receive(t, arrived)
	w.set("OPENAI_API_KEY=another", "GREENLIGHT_MEMORY=64m")
	joiner := w.start("watch", id)
	joiner.await(`with a different OPENAI_API_KEY, and without your --memory(?s:.*)run_command`)
	require.NoError(t, host.Process.Kill())
	joiner.wait().exits(0).says("Succeeded")
}

func TestCancelStopsTheWorkAndCountsIt(t *testing.T) {
	s, arrived := halfway()
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage).withRaceDetector()
	follower := w.start("run", "Greet", "--yes")
	id := follower.await(`Run (\w+)`)[1]
	testbed.Receive(t, arrived)
	run := w.json(4, "cancel", id)
	follower.wait().exits(4)
	require.EqualValues(t, 2, run.GetUsage().GetModelCalls())
	require.Empty(t, w.containers(run))
}

func TestAContainerThatDiesIsRebuiltFromTheJournal(t *testing.T) {
	s, arrived, removed := greet(), make(chan struct{}), make(chan struct{})
	second := command("cat greeting")
	second.Before = func(*http.Request) {
		close(arrived)
		<-removed
	}
	s.Executor = replies{command("echo hello >> greeting"), second, done}
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage)
	follower := w.start("run", "Greet", "--yes")
	id := follower.await(`Run (\w+)`)[1]
	testbed.Receive(t, arrived)
	testbed.Docker(t, "kill", w.containers(&pb.Run{Id: id}))
	close(removed)
	follower.wait().exits(0)
	require.Len(t, w.model.Requests("executor"), 3, "no call is spent on the dead sandbox")
	require.Contains(t, w.told("executor"), "bye\nhello\n[Exit code 0]")
}

func TestAJoinerIsToldOfTheHostsSandboxAndMayDetach(t *testing.T) {
	w := newWorld(t, greeting, greet())
	server, _ := w.startServer()
	id := w.with("GREENLIGHT_SANDBOX=").cli("run", "Greet", "--json").exits(3).says("with a different sandbox, --sandbox local").run().GetId()
	out := w.cli("watch", id, "--detach").exits(3)
	require.Equal(t, id+"\n", out.stdout)
	require.NotContains(t, out.stderr, "different")
	server.stop()
	w.cli("watch", id, "--detach").exits(2).says("--detach needs a server")
}
