package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// refreshed goes once, is brought onto a newer base at its diff gate, and after its delivery gets a merge commit with a third.
const refreshed course = "refreshed"

// These branches stand for a base that has moved, as all runs share the real one. Each sets the file "other" to its own name.
const (
	movedOnce  = "moved-once"
	movedTwice = "moved-twice"
)

// undisturbedRefresh makes those branches, and then is undisturbed for the course refreshed.
func (s *storm) undisturbedRefresh(log string) outcome {
	for _, branch := range []string{movedOnce, movedTwice} {
		s.origin.Git("checkout", "--quiet", "-b", branch)
		s.origin.Commit(testbed.Files{"other": branch})
	}
	s.origin.Git("checkout", "--quiet", "main")
	u := s.newUser(0, refreshed, true)
	require.NoError(s, u.create())
	run, err := u.follow(nil)
	require.NoError(s, err)
	expected := testbed.NewRepo(s, testbed.Files{"log": log, "other": movedOnce})
	require.Equal(s, expected.Git("rev-parse", "HEAD^{tree}"), run.GetDiff().GetTree())
	require.NoError(s, u.mergeDelivered(0, run))
	return outcome{run.GetDiff().GetTree(), len(s.model.callsOf(u.task))}
}

func (u *user) wantsRefresh(run *pb.Run) bool {
	return strings.HasSuffix(u.task, string(refreshed)) && run.GetApproval().GetGate() == pb.Gate_GATE_DIFF && run.GetMerge() == nil
}

// refresh has no key to send. A repeat must find what the call before it did, if only its answer was lost.
func (u *user) refresh(onto string) (run *pb.Run, err error) {
	request := &pb.RefreshRunRequest{RunId: u.id, Base: &pb.RefreshRunRequest_Onto{Onto: onto}}
	err = u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) error {
		response, err := api.RefreshRun(ctx, request)
		run = response.GetRun()
		return err
	})
	return run, err
}

// mergeDelivered takes the refresh of a delivered run to its end, and checks it.
func (u *user) mergeDelivered(n int, delivered *pb.Run) error {
	started, err := u.refresh(movedTwice)
	if err != nil {
		return err
	}
	next := u.newUser(n, "merge", u.push)
	next.id, next.parent = started.GetId(), delivered
	run, err := next.follow(nil)
	switch {
	case err != nil:
		return err
	case run.GetId() == delivered.GetId() || run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED || run.GetUsage().GetModelCalls() > 0:
		return fmt.Errorf("run %s ended as %s (%s), having spent %v", run.GetId(), run.GetState(), run.GetReason(), run.GetUsage())
	case u.push:
		parents := u.origin.Git("log", "-1", "--format=%P", run.GetBranch())
		if parents != delivered.GetDelivery().GetCommit()+" "+u.origin.Git("rev-parse", movedTwice) {
			return fmt.Errorf("the remote's branch has the parents %s", parents)
		}
	}
	return errors.Join(next.checkDelivery(run), next.checkEvents())
}
