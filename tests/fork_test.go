package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// twoSteps greets, and then writes a note.
func twoSteps() script {
	return script{
		Planner: replies{plan("Greet and note.", step("Say hello", "greeting"), step("Write a note", "note"))},
		Executor: replies{
			command("echo hello >> greeting"), finish("done", "Greeted."), write("note", "first thoughts\n"), write("greeting", "hello again\n"),
			finish("done", "Noted."),
		},
		Summary: replies{{Content: "Done."}},
	}
}

func (w *world) goOn(work ...modeltest.Reply) {
	w.model.Add(script{Executor: append(work, done), Summary: replies{{Content: "Forked."}}})
}

func TestAForkPaysForNothingBeforeItsStep(t *testing.T) {
	w := newWorld(t, greeting, twoSteps()).inDocker(testbed.BareImage)
	parent, before := w.json(0, "run", "Greet", "--yes"), len(w.model.Requests("executor"))

	w.goOn(command("cat greeting > note"))
	fork := w.json(0, "fork", parent.GetId(), "--step", "1", "-m", "Copy the greeting.", "--model", "another")
	require.Equal(t, "bye\nhello", w.repo.Git("show", fork.GetBranch()+":greeting"))
	require.Equal(t, "bye\nhello", w.repo.Git("show", fork.GetBranch()+":note"), "the sandbox holds the first step's work, once")
	require.Equal(t, "hello again", w.repo.Git("show", parent.GetBranch()+":greeting"))
	first := w.model.Requests("executor")[before]
	require.Equal(t, "another", first.Model)
	require.Contains(t, first.Text(), "Copy the greeting.")
	require.Contains(t, first.Text(), "Step 1 is finished")
	require.NotContains(t, fmt.Sprint(first.Messages), "first thoughts")
	require.Len(t, w.model.Requests("planner"), 1)
	require.EqualValues(t, 4, fork.GetUsage().GetModelCalls(), "two for the step, the review and the summary")
	require.Equal(t, "Greeted.", fork.GetPlans()[0].GetSteps()[0].GetResult())

	w.cli("recheck", w.evidence(fork)).exits(0).says("whose work by scripted")
	w.cli("show", fork.GetId(), "--trajectory").exits(0).says(`"inherited":true,"jobKind":"execute","toolResult"`)
	w.cli("show", fork.GetId(), "--html").exits(0).says("from the parent run", "echo hello &gt;&gt; greeting")

	w.goOn(write("note", "last words\n"))
	last := w.json(0, "fork", parent.GetId(), "--step", "2", "-m", "One more thing.")
	require.Equal(t, "hello again", w.repo.Git("show", last.GetBranch()+":greeting"))
	require.Equal(t, "Did it.", last.GetPlans()[0].GetSteps()[2].GetResult())

	w.goOn(write("note", "of a fork\n"), done)
	again := w.json(0, "fork", last.GetId(), "--step", "1")
	require.Equal(t, "bye\nhello", w.repo.Git("show", again.GetBranch()+":greeting"))

	w.goOn(write("greeting", "hello afresh\n"), done)
	afresh := w.json(0, "fork", parent.GetId(), "--step", "0", "-m", "No note.")
	require.Equal(t, []string{"greeting"}, w.changed(afresh))
	require.Contains(t, w.told("executor"), "No note.")
}

func TestAForkWaitsAtItsGateAndOutlivesItsParent(t *testing.T) {
	s := twoSteps()
	held, arrived := stall(done)
	s.Executor, s.Summary = append(s.Executor[:2:2], held), nil
	w := newWorld(t, greeting, s)
	server, address := w.startServer("--retention", "1ms")
	w.set("GREENLIGHT_SERVER="+address, "GREENLIGHT_TOKEN="+operatorToken)
	parent := w.json(3, "run", "Greet")
	id := parent.GetId()
	w.cli("fork", id, "--step", "0").exits(2).says("no approved plan")
	working := w.start("approve", id)
	testbed.Receive(t, arrived)

	w.cli("fork", id).exits(2).says("--step")
	w.cli("fork", id, "--step", "2", "-m", "More").exits(2).says("has finished 1 step of plan 1")
	w.cli("fork", id, "--step", "1", "--plan", "2").exits(2).says("has not carried out plan 2")
	fork := w.cli("fork", id, "--step", "1", "-m", "Be \x1b[31mbrief.", "--json").exits(3).says("It goes on from run "+id, "may change: note")
	require.NotContains(t, fork.stderr, "\x1b")
	w.cli("cancel", id)
	working.wait()
	server.await("run removed.*" + id)

	w.model.Add(script{Summary: replies{{Content: "Forked."}}})
	require.Contains(t, w.json(3, "approve", fork.run().GetId()).GetApproval().GetText(), "+hello")
}

func TestAForksGateShowsWhatEarlierPlansAskedFor(t *testing.T) {
	s := asking(doing([]string{"greeting"}, write("greeting", "no\n")), "setup", "echo from plan one")
	w := newWorld(t, greeting, s)
	w.model.Add(greet())
	id := w.json(3, "run", "Greet", "--yes").GetId()
	w.json(0, "approve", id)
	require.Contains(t, w.json(3, "fork", id, "--step", "0").GetApproval().GetText(), "Asks for the setup of plan 1: echo from plan one")
}

func TestAForksMessageOutlastsACompaction(t *testing.T) {
	w := newWorld(t, greeting, twoSteps())
	id := w.json(0, "run", "Greet", "--yes", "--context-window", "8000").GetId()
	var long replies
	for n := range 8 {
		long = append(long, command(fmt.Sprintf("seq %d 1000", n)))
	}
	w.goOn(long...)
	w.cli("fork", id, "--step", "1", "-m", "Mind the gap.").exits(0).says("compacted")
	require.Contains(t, w.told("executor"), "Mind the gap.")
}
