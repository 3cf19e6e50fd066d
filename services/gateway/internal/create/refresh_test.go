package create

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// refresh asks to merge a delivered run with the repository's main.
func (f *branchFixture) refresh(run *pb.Run) *pb.RefreshRunResponse {
	f.Helper()
	caller := ann
	caller.Roles = []pb.Role{pb.Role_ROLE_SUBMITTER}
	request := &pb.RefreshRunRequest{RunId: run.GetId(), Base: &pb.RefreshRunRequest_Upload{Upload: f.upload("main")}}
	response, err := Refresher{Creator: f.creator, Runs: f.store.Runs}.Refresh(f.Context(), caller, request)
	require.NoError(f, err)
	return response
}

func (f *branchFixture) moveMain() {
	f.repo.Write(testbed.Files{"old": "moved\n"})
	f.repo.Git("commit", "--quiet", "-m", "Move", "old")
}

func TestAMergeDoesNotLetAFollowUpPushUncommittedWork(t *testing.T) {
	f := newBranchFixture(t)
	_, url := f.remote()
	f.repo.Write(testbed.Files{".env": "PASSWORD=1"})
	first := f.first(&pb.RunSpec{})
	f.moveMain()
	merge := f.deliver(f.refresh(first).GetRun(), written("first", "1\n"))

	request := &pb.FollowUpRunRequest{RunId: merge.GetId(), Task: "Go on", Spec: &pb.RunSpec{Publish: &pb.Publish{Url: url}}}
	_, err := f.creator.FollowUp(t.Context(), ann, request)
	require.ErrorContains(t, err, "began with uncommitted work (.env)")
}

func TestARepeatedRefreshNamesTheRunThatMadeTheMerge(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	require.Equal(t, first.GetId(), f.refresh(first).GetRun().GetId())
	f.moveMain()
	merge := f.deliver(f.refresh(first).GetRun(), written("first", "1\n"))

	again := f.refresh(first)
	require.Equal(t, pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE, again.GetOutcome())
	require.Equal(t, merge.GetId(), again.GetRun().GetId())
}

func TestACloneThatHasNotTakenAMergeIsOnlyBehind(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	f.fetch(f.repo, first)
	f.moveMain()
	merge := f.deliver(f.refresh(first).GetRun(), written("first", "1\n"))
	for _, named := range []*pb.Run{first, merge} {
		require.Equal(t, commitOf(merge), f.mustFollowUp(named, true).GetSource().GetBase())
	}
}
