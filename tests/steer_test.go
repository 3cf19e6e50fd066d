package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A heldReply is one that the model does not give until it is let go.
type heldReply struct {
	modeltest.Reply
	asked, released chan struct{}
}

func holdReply(reply modeltest.Reply) heldReply {
	held := heldReply{Reply: reply, asked: make(chan struct{}), released: make(chan struct{})}
	held.Before = func(request *http.Request) {
		close(held.asked)
		select {
		case <-held.released:
		case <-request.Context().Done():
		}
	}
	return held
}

func TestAMessageDuringTheLastReplyIsActedOnAndRecorded(t *testing.T) {
	last := holdReply(done)
	steered := greet()
	steered.Executor = replies{write("greeting", "hello\n"), last.Reply, write("other", "x"), write("greeting", "hello, world\n"), done}
	w := newWorld(t, greeting, steered)
	p := w.start("run", "Greet", "--yes", "--json")
	id := p.await(`Run ([a-z0-9]{12})`)[1]
	testbed.Receive(t, last.asked)
	w.cli("tell", id, " ").exits(2).says("the message is empty")
	w.cli("tell", id, "Greet the <world>, and change other").exits(0)
	close(last.released)

	run := p.wait().exits(0).says("message 1 goes to the executor").run()
	require.Equal(t, "hello, world\n", w.repo.Show(run.GetBranch(), "greeting"))
	require.Equal(t, "untouched\n", w.repo.Show(run.GetBranch(), "other"), "a message widens nothing")
	require.Contains(t, w.model.Requests("executor")[2].Text(), "Greet the <world>")
	require.Contains(t, w.told("reviewer"), "Greet the <world>")
	w.cli("show", id).says("Messages", "> Greet the <world>")
	w.cli("tell", id, "more").exits(2).says("greenlight followup " + id)

	require.Regexp(t, `(?s)<h2>Messages</h2>.*Greet the &lt;world&gt;`, w.cli("show", id, "--html").exits(0).stdout)
	trajectory, _ := w.trajectory(id)
	require.Equal(t, 1, strings.Count(trajectory, `"userMessage"`))
	attested := w.attested(w.evidence(run)).GetRun().GetMessages()
	require.Len(t, attested, 1)
	require.Contains(t, attested[0].GetActor(), "via socket")

	w.model.Add(script{Executor: replies{done}, Summary: replies{{Content: "Forked."}}})
	w.json(0, "fork", id, "--step", "1", "-m", "Look again", "--yes")
	require.Contains(t, w.told("reviewer"), "Greet the <world>", "a fork knows what its parent was told")
}

func TestAQuestionIsAnsweredInTheSameConversation(t *testing.T) {
	asking := greet()
	asking.Executor = replies{write("greeting", "hello\n"), use("ask_user", "question", "Whom?\x1b[8m"), done}
	w := newWorld(t, greeting, asking)
	run := w.cli("run", "Greet", "--yes", "--max-plans", "1", "--json").exits(3).says(`Whom?\x1b[8m`, `-m "your answer"`).run()
	require.Equal(t, "Whom?\x1b[8m", run.GetReason())

	run = w.cli("continue", run.GetId(), "-m", "Nobody.", "--json").exits(0).run()
	require.Equal(t, "hello\n", w.repo.Show(run.GetBranch(), "greeting"))
	require.Len(t, run.GetPlans(), 1)
	require.EqualValues(t, 1, run.GetSpec().GetLimits().GetMaxPlans())
	require.Regexp(t, `(?s)Whom\?.*Nobody\.`, w.told("reviewer"))
}

func TestTypingSteersARunAndAnswersNoGate(t *testing.T) {
	question := holdReply(use("ask_user", "question", "Whom shall I greet?"))
	planning := holdReply(greet().Planner[0])
	typed := greet()
	typed.Planner = replies{question.Reply, question.Reply, planning.Reply}
	typed.Planner[1].Before = nil
	w := newWorld(t, greeting, typed)
	p := w.command(program, "run", "Greet")
	press := w.attachTerminal(p)
	p.Stdout = p.Stderr
	press("typed ahead\n")
	p.start()
	testbed.Receive(t, question.asked)
	p.await("type a line")
	press("a\n")
	p.await("Not sent")
	press("be kinx\x7fd\n")
	p.await("> be kind")
	close(question.released)

	p.await(`(?s)Whom shall I greet\?.*Your answer`)
	press("everyone\n")
	testbed.Receive(t, planning.asked)
	p.await("type a line")
	press("take option ")
	p.await("take option")
	close(planning.released)

	p.await(`(?s)Not sent.*take option.*Carry out this plan`)
	press("a\n")
	p.await(`(?s)answers nothing.*Carry out this plan`)
	press("l\n")
	p.wait().exits(3)
	require.Empty(t, w.model.Requests("executor"))
	require.Equal(t, 1, strings.Count(w.model.Requests("planner")[2].Text(), "be kind"))
	require.Contains(t, w.told("planner"), "everyone")
	require.NotContains(t, w.told("planner"), "typed ahead")
}

func TestWhatIsTypedAtAScriptOrAPipeIsLeftForTheNextReader(t *testing.T) {
	t.Parallel()
	const readNext = `; read next; echo "next: $next" >&2`
	for name, line := range map[string]string{
		"script":     `"$0" run Greet --yes` + readNext,
		"pipe":       `set -m; "$0" run Greet --yes | cat` + readNext,
		"background": `set -m; "$0" run Greet --yes & wait` + readNext,
	} {
		t.Run(name, func(t *testing.T) {
			planning := holdReply(greet().Planner[0])
			held := greet()
			held.Planner = replies{planning.Reply}
			w := newWorld(t, greeting, held)
			p := w.command("sh", "-c", line, program)
			press := w.attachTerminal(p)
			p.Stdout = p.Stderr
			p.start()
			testbed.Receive(t, planning.asked)
			press("git status\n")
			close(planning.released)
			p.await("next: git status")
			require.NotContains(t, p.wait().exits(0).stderr, "type a line")
		})
	}
}
