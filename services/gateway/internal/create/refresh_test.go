package create

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// refresh asks to merge a run with the repository's main.
func (f *branchFixture) refresh(run *pb.Run) *pb.RefreshRunResponse {
	f.Helper()
	response, err := f.tryRefresh(run)
	require.NoError(f, err)
	return response
}

func (f *branchFixture) tryRefresh(run *pb.Run) (*pb.RefreshRunResponse, error) {
	caller := ann
	caller.Roles = []pb.Role{pb.Role_ROLE_SUBMITTER}
	request := &pb.RefreshRunRequest{RunId: run.GetId(), Base: &pb.RefreshRunRequest_Upload{Upload: f.upload("main")}}
	return Refresher{Creator: f.creator, Runs: f.store.Runs}.Refresh(f.Context(), caller, request)
}

// wait puts a run at its diff gate, with some changes as its work if it has none yet.
func (f *branchFixture) wait(run *pb.Run, changes ...*pb.Change) *pb.Record {
	f.Helper()
	set, err := f.bus.PutMessage(f.Context(), run.GetId(), &pb.ChangeSet{Changes: changes})
	require.NoError(f, err)
	return f.rewrite(run.GetId(), func(record *pb.Record) {
		record.Run.State, record.Run.Approval = pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL, &pb.Approval{Id: "diff", Gate: pb.Gate_GATE_DIFF}
		for _, change := range changes {
			record.Changes = set
			record.Run.CarriedPaths = append(record.Run.CarriedPaths, change.GetPath())
			record.Run.Diff = &pb.Diff{Files: []*pb.FileStat{{Path: change.GetPath()}}}
		}
	})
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

func TestAWaitingFollowUpIsMergedAndKeepsACommitOfItsOwn(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	second := f.mustFollowUp(first, false)
	for _, content := range []string{"moved\n", "moved again\n"} {
		if second.GetMerge() == nil {
			f.wait(second, written("second", "2\n"))
		} else {
			f.wait(second)
		}
		f.repo.Commit(testbed.Files{"old": content})
		second = f.refresh(second).GetRun()
		require.Len(t, second.GetDiff().GetFiles(), 2, "the diff is the whole branch's")
	}
	second.Summary = "Add the second file"
	f.fetch(f.repo, f.deliver(second, written("first", "1\n"), written("second", "2\n")))

	require.Equal(t, second.GetDiff().GetTree(), f.repo.Git("rev-parse", "work^{tree}"))
	require.Equal(t, "Add the second file\n\nsecond", f.repo.Git("show", "--format=%s", "--name-only", "work"))
	parents := commitOf(first) + " " + f.repo.Git("rev-parse", "main")
	require.Equal(t, parents+" Merge main into work", f.repo.Git("log", "-1", "--format=%P %s", "work^"))
	require.Equal(t, commitOf(second), f.mustFollowUp(first, false).GetSource().GetBase())
	f.repo.Git("fsck", "--strict")
}

func TestAWaitingFollowUpWhoseBranchConflictsBecomesTheMergeCommit(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	second := f.wait(f.mustFollowUp(first, false), written("second", "2\n")).GetRun()
	f.repo.Commit(testbed.Files{"first": "theirs\n"})
	second = f.refresh(second).GetRun()
	require.Equal(t, "first", second.GetMerge().GetConflicts()[0].GetPath())
	f.fetch(f.repo, f.deliver(second, written("first", "both\n"), written("second", "2\n")))
	require.Equal(t, commitOf(first)+" "+f.repo.Git("rev-parse", "main"), f.repo.Git("log", "-1", "--format=%P", "work"))
}

func TestAWaitingFollowUpTakesNoBaseThatItHasOrThatWasRewritten(t *testing.T) {
	f := newBranchFixture(t)
	f.moveMain()
	first := f.first(&pb.RunSpec{})
	f.fetch(f.repo, first)
	f.repo.Commit(testbed.Files{"new": ""})
	f.repo.Git("switch", "--quiet", "work")
	f.repo.Git("merge", "--quiet", "--no-edit", "main")
	f.repo.Git("switch", "--quiet", "main")
	second := f.wait(f.mustFollowUp(first, true), written("second", "")).GetRun()
	require.Equal(t, pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE, f.refresh(second).GetOutcome())

	f.repo.Git("reset", "--quiet", "--hard", "HEAD~2")
	f.repo.Commit(testbed.Files{"other": ""})
	_, err := f.tryRefresh(second)
	require.ErrorContains(t, err, "the new base lacks commit")
}

func TestASecondRefreshGoesOnInTheMergeThatWaits(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	f.moveMain()
	merge := f.refresh(first)
	require.False(t, merge.GetRepeated())
	require.True(t, f.refresh(first).GetRepeated())

	f.repo.Commit(testbed.Files{"new": ""})
	_, err := f.tryRefresh(first)
	require.ErrorContains(t, err, "run "+merge.GetRun().GetId()+" is still merging main")
	f.wait(merge.GetRun())
	for _, repeated := range []bool{false, true} {
		again := f.refresh(first)
		require.Equal(t, merge.GetRun().GetId(), again.GetRun().GetId())
		require.Equal(t, f.repo.Git("rev-parse", "main"), again.GetRun().GetUpstream().GetCommit())
		require.Equal(t, repeated, again.GetRepeated())
		require.False(t, again.GetRun().GetMerge().GetAddsWork())
	}
}
