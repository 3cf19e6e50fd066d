package tests

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A silentRemote serves a repository, but never answers the requests whose URL holds some text.
type silentRemote struct {
	url    string
	silent atomic.Pointer[string]
	// arrived and left tell of each such request, and of its caller hanging up.
	arrived, left chan struct{}
}

func newSilentRemote(repo testbed.Repo, to string) *silentRemote {
	remote := &silentRemote{arrived: make(chan struct{}, 100), left: make(chan struct{}, 100)}
	remote.silent.Store(&to)
	remote.url = repo.Serve(func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.String(), *remote.silent.Load()) {
			return true
		}
		_, _ = io.Copy(io.Discard, r.Body) // until then, the server does not notice a hang-up
		remote.arrived <- struct{}{}
		<-r.Context().Done()
		remote.left <- struct{}{}
		return false
	})
	return remote
}

// withoutTerminal starts a process as a server or a CI job is, even if the tests have a terminal.
var withoutTerminal = &syscall.SysProcAttr{Setsid: true}

func TestPushesThatHangHoldUpNoOtherRun(t *testing.T) {
	w := newWorld(t, greeting, script{})
	remote := newSilentRemote(w.repo, "receive-pack")
	w.set("GREENLIGHT_TOKEN=" + operatorToken)
	server := w.greenlight("serve", "--listen", "127.0.0.1:0", "--git-timeout", "1h")
	server.SysProcAttr = withoutTerminal
	w.set("GREENLIGHT_SERVER=" + server.start().await(`msg=started .*address=(\S+)\n`)[1])
	var hanging []*process
	for n := range 5 {
		w.model.Add(greet())
		hanging = append(hanging, w.start("run", "Greet", "--yes", "--repo", remote.url, "--push"))
		if n < 4 {
			testbed.Receive(t, remote.arrived)
		}
	}
	first := hanging[0].await(`Run (\w{12})`)[1]
	last := hanging[4].await(`Run (\w{12})`)[1]
	hanging[4].await("parked .* as many pushes under way")

	w.model.Add(greet())
	healthy := w.json(0, "run", "Greet", "--yes", "--repo", w.repo.Serve(nil), "--push")
	require.True(t, healthy.GetDelivery().GetPushed())

	hanging[0].await("still waiting for http")
	remote.silent.Store(new("nothing"))
	w.cli("cancel", first).exits(4)
	require.True(t, w.json(0, "watch", last).GetDelivery().GetPushed(), "it gets the turn that the cancel has freed")
}

func TestARemoteThatNeverAnswersIsGivenUp(t *testing.T) {
	w := newWorld(t, greeting, greet())
	remote := newSilentRemote(w.repo, "/")
	w.repo.Git("remote", "add", "origin", remote.url)
	// The clone tracks no branch, so the command asks the remote for its commits before the gateway does.
	for _, args := range [][]string{{"--push"}, {"--repo", remote.url}} {
		waiting := w.greenlight(append([]string{"run", "Greet", "--git-timeout", "1s"}, args...)...)
		waiting.SysProcAttr = withoutTerminal
		waiting.start().wait().exits(2).says("the git host did not answer within 1s", "--git-timeout")
	}
	require.Empty(t, w.model.Requests(""))
	for range len(remote.arrived) {
		testbed.Receive(t, remote.left) // no helper of git stays behind
	}

	for _, args := range [][]string{{"--push"}, {"--repo", remote.url}} {
		waiting := w.greenlight(append([]string{"run", "Greet", "--git-timeout", "1h"}, args...)...)
		waiting.SysProcAttr = withoutTerminal
		waiting.start().await("Waiting for " + remote.url)
	}
}

func TestAPushThatStallsNeedsAttention(t *testing.T) {
	w := newWorld(t, greeting, greet())
	remote := newSilentRemote(w.repo, "receive-pack")
	run := w.json(3, "run", "Greet", "--repo", remote.url, "--push", "--auto-approve", "plan")
	run = w.json(3, "approve", run.GetId(), "--git-timeout", "500ms")
	require.Equal(t, pb.Cause_CAUSE_PUBLISH, run.GetCause())
	require.Regexp(t, "the push failed: .*(too slow|did not answer)", run.GetReason())

	remote.silent.Store(new("nothing"))
	require.True(t, w.json(0, "continue", run.GetId()).GetDelivery().GetPushed())
}
