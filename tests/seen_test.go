package tests

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestASecondAnswerToAPlanDoesNotAnswerTheDiff(t *testing.T) {
	t.Parallel()
	for name, people := range map[string]func(*world) (first, second *world){
		"two tokens in one home": func(w *world) (*world, *world) {
			w.useServer()
			return w.as(w.token("ann", "approver")), w.as(w.token("bob", "approver"))
		},
		"one token on two machines": func(w *world) (*world, *world) {
			w.useServer()
			return w.with("HOME=" + w.TempDir()), w.with("HOME=" + w.TempDir())
		},
		"two names and no server": func(w *world) (*world, *world) {
			return w.with("GREENLIGHT_USER=ann"), w.with("GREENLIGHT_USER=bob")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, greeting, greet())
			first, second := people(w)
			id := w.json(3, "run", "Greet").GetId()
			second.cli("show", id).exits(0)
			first.cli("approve", id).exits(3)

			second.cli("approve", id).exits(2).says("your answer was not taken", "+hello", "--approval diff-")
			require.Equal(t, pb.Gate_GATE_DIFF, w.json(0, "show", id).GetApproval().GetGate())
			second.cli("approve", id).exits(0)
		})
	}
}

func TestEveryKindOfAnswerNeedsTheGateToHaveBeenSeen(t *testing.T) {
	s := greet()
	s.Planner = slices.Repeat(s.Planner, 2)
	w := newWorld(t, greeting, s)
	w.useServer()
	id := w.json(3, "run", "Greet").GetId()
	w.cli("revise", id, "-m", "Again").exits(3)
	// These read the first plan elsewhere, as in a webhook's notice.
	w.with("GREENLIGHT_USER=ann").cli("approve", id).exits(2).says("your answer was not taken", "Plan 2")
	w.with("GREENLIGHT_USER=bob").cli("reject", id).exits(2).says("your answer was not taken")
	w.with("GREENLIGHT_USER=cy").cli("revise", id, "-m", "No").exits(2).says("your answer was not taken")

	// One person goes on from their own answer, even from a machine that has been shown nothing.
	w.with("HOME="+w.TempDir()).cli("approve", id).exits(3)
	reader := w.with("GREENLIGHT_USER=dee")
	reader.cli("diff", id).exits(0)
	reader.cli("approve", id).exits(0)
}

func TestAPersonGoesOnFromTheirOwnAnswerWithAnotherToken(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.useServer()
	id := w.json(3, "run", "Greet").GetId()
	w.as(w.token("ann", "approver")).cli("approve", id).exits(3)
	w.as(w.token("ann", "approver")).cli("approve", id).exits(0)
}

func TestAWatchCanStartAtTheStateThatWasRead(t *testing.T) {
	w := newWorld(t, greeting, greet())
	api, ctx := w.dial(w.useServer())
	id := w.json(3, "run", "Greet").GetId()
	read, err := api.GetRun(ctx, &pb.GetRunRequest{RunId: id})
	require.NoError(t, err)
	stream, err := api.WatchRun(ctx, &pb.WatchRunRequest{RunId: id, After: read.GetWatchAfter()})
	require.NoError(t, err)
	first, err := stream.Recv()
	require.NoError(t, err)
	require.Equal(t, read.GetRun().GetApproval().GetId(), first.GetRun().GetApproval().GetId())
}
