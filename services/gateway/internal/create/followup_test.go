package create

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/gateway/access"
)

func commitOf(run *pb.Run) string { return run.GetDelivery().GetCommit() }

func TestABranchThatOnlyTheGatewayHasIsRebuiltAndOutlivesItsFirstRun(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	second := f.deliver(f.mustFollowUp(first, false),
		&pb.Change{Path: "link", Mode: pb.FileMode_FILE_MODE_LINK, Content: []byte("first")},
		&pb.Change{Path: "old", Mode: pb.FileMode_FILE_MODE_DELETED},
		&pb.Change{Path: "old/run", Mode: pb.FileMode_FILE_MODE_EXECUTABLE, Content: []byte("#!/bin/sh\n")})
	third := f.mustFollowUp(first, false)
	require.Equal(t, commitOf(second), third.GetSource().GetBase(), "the first run's id stands for the branch")
	require.Equal(t, second.GetId(), third.GetFollowUp().GetRunId())

	base, err := f.creator.Specs.Sources.Open(t.Context(), third.GetSource().GetArchive())
	require.NoError(t, err)
	defer base.Close()
	require.Equal(t, []string{"first", "greenlight.yaml", "link", "old/run"}, base.Paths())
	for path, mode := range map[string]pb.FileMode{"link": pb.FileMode_FILE_MODE_LINK, "old/run": pb.FileMode_FILE_MODE_EXECUTABLE} {
		file, err := base.Read(path)
		require.NoError(t, err)
		require.Equal(t, mode, file.GetMode())
	}

	require.NoError(t, f.store.Runs.Remove(t.Context(), first.GetId()))
	require.NoError(t, f.store.Runs.Remove(t.Context(), second.GetId()))
	fourth := f.deliver(f.mustFollowUp(f.deliver(third, written("third", "")), false), written("fourth", ""))
	require.Equal(t, "Begin", fourth.GetEarlier()[0].GetTask())
	f.fetch(f.repo, fourth)
	require.Equal(t, "4", f.repo.Git("rev-list", "--count", "main..work"))
	f.repo.Git("fsck", "--strict")
}

func TestAFollowUpStartsFromTheFurthestCopyOfALocalBranch(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	f.fetch(f.repo, first)
	second := f.deliver(f.mustFollowUp(first, true), written("second", ""))
	require.Equal(t, commitOf(second), f.mustFollowUp(first, true).GetSource().GetBase(), "the clone is behind")

	tip := addByHand(f.repo, "mine")
	_, err := f.followUp(second, true)
	require.ErrorContains(t, err, "go on without it with `greenlight followup "+first.GetId())
	again := f.deliver(f.mustFollowUp(first, true), written("second", ""))
	require.Equal(t, tip, again.GetSource().GetBase())
	require.Len(t, again.GetEarlier(), 1, "the commit that never reached the branch is no earlier work")
	_, err = f.followUp(first, false)
	require.ErrorContains(t, err, second.GetId()+", "+again.GetId()+" each added to run")

	f.repo.Git("branch", "--force", "work", "main")
	_, err = f.followUp(first, true)
	require.ErrorContains(t, err, "is not the one that Greenlight made")
	require.Equal(t, codes.FailedPrecondition, status.Code(err))
}

func TestOfTwoFollowUpsFromOneCommitNeitherIsDroppedUnasked(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{})
	f.fetch(f.repo, first)
	left, right := f.mustFollowUp(first, false), f.mustFollowUp(first, false)
	f.deliver(left, written("left", ""))
	f.deliver(right, written("right", ""))
	_, err := f.followUp(first, true)
	require.ErrorContains(t, err, "follow up the one to go on from")
	f.fetch(f.repo, left)
	require.Equal(t, commitOf(left), f.mustFollowUp(first, true).GetSource().GetBase())
}

func TestAFollowUpStartsFromTheFurthestCopyOfAPushedBranch(t *testing.T) {
	f := newBranchFixture(t)
	remote, url := f.remote()
	first := f.first(&pb.RunSpec{Publish: &pb.Publish{Url: url}})
	f.fetch(f.repo, first)
	theirs := addByHand(remote, "theirs")
	require.Equal(t, theirs, f.mustFollowUp(first, false).GetSource().GetBase())
	require.Equal(t, theirs, f.mustFollowUp(first, true).GetSource().GetBase())

	addByHand(f.repo, "mine")
	_, err := f.followUp(first, true)
	require.ErrorContains(t, err, "git pull")
	f.repo.Git("fetch", "--quiet", remote.Dir, "+work:work")
	mine := addByHand(f.repo, "mine")
	second := f.deliver(f.mustFollowUp(first, true), written("second", ""))
	require.Equal(t, commitOf(second)+"\n"+mine+"\n"+theirs+"\n"+commitOf(first), remote.Git("rev-list", "main..work"))

	remote.Git("branch", "--force", "work", "main")
	_, err = f.followUp(second, true)
	require.ErrorContains(t, err, "is not the one that Greenlight made")
	remote.Git("branch", "--delete", "--force", "work")
	_, err = f.followUp(second, true)
	require.ErrorContains(t, err, "no longer has the branch work")
}

func TestAFollowUpMovesNoBranchThatGreenlightDidNotMake(t *testing.T) {
	f := newBranchFixture(t)
	remote, url := f.remote()
	first := f.first(&pb.RunSpec{})
	request := &pb.FollowUpRunRequest{RunId: first.GetId(), Task: "Go on", Spec: &pb.RunSpec{Publish: &pb.Publish{Url: url}}}
	second, err := f.creator.FollowUp(t.Context(), ann, request)
	require.NoError(t, err)
	f.commit(second, written("second", ""))

	f.fetch(remote, first) // as when the first commit is merged into a branch that has its name
	_, err = f.creator.FollowUp(t.Context(), ann, request)
	require.ErrorContains(t, err, "already has a branch work, which Greenlight did not put there")
	require.ErrorContains(t, f.push(second), "nothing was pushed")
	require.Equal(t, commitOf(first), remote.Git("rev-parse", "work"))
}

func TestABranchWithItsRunsNameIsGreenlightsWhoeverPushedIt(t *testing.T) {
	f := newBranchFixture(t)
	remote, url := f.remote()
	create := &pb.CreateRunRequest{Spec: &pb.RunSpec{Task: "Begin"}, Source: &pb.CreateRunRequest_Upload{Upload: f.upload("")}}
	first, err := f.creator.Create(t.Context(), ann, create)
	require.NoError(t, err)
	f.fetch(remote, f.deliver(first, written("first", "")))
	request := &pb.FollowUpRunRequest{RunId: first.GetId(), Task: "Go on", Spec: &pb.RunSpec{Publish: &pb.Publish{Url: url}}}

	remote.Git("switch", "--quiet", first.GetBranch())
	_, err = f.creator.FollowUp(t.Context(), ann, request)
	require.ErrorContains(t, err, "will not move it", "it has become the default branch")
	remote.Git("switch", "--quiet", "main")
	second, err := f.creator.FollowUp(t.Context(), ann, request)
	require.NoError(t, err)
	f.deliver(second, written("second", ""))
	require.Equal(t, commitOf(second), remote.Git("rev-parse", first.GetBranch()))
}

func TestARunFromAURLKeepsThatOriginWhenItIsFollowedUpFromAClone(t *testing.T) {
	f := newBranchFixture(t)
	_, url := f.remote()
	create := &pb.CreateRunRequest{
		Spec:   &pb.RunSpec{Task: "Begin", Branch: "work"},
		Source: &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: url}},
	}
	first, err := f.creator.Create(t.Context(), ann, create)
	require.NoError(t, err)
	f.fetch(f.repo, f.deliver(first, written("first", "")))
	second := f.mustFollowUp(first, true)
	require.Equal(t, url, second.GetSource().GetOrigin())
	require.Equal(t, f.repo.Dir, second.GetFollowUp().GetGivenOrigin())
}

func TestAPushMovesABranchOnlyFromTheTipThatWasVerified(t *testing.T) {
	f := newBranchFixture(t)
	remote, url := f.remote()
	first := f.first(&pb.RunSpec{Publish: &pb.Publish{Url: url}})
	theirs := addByHand(remote, "theirs")
	f.repo.Git("fetch", "--quiet", remote.Dir, "work:work")
	mine := addByHand(f.repo, "mine")
	second := f.mustFollowUp(first, true)
	f.commit(second, written("second", ""))

	for _, moved := range []string{addByHand(remote, "later"), commitOf(first)} {
		remote.Git("branch", "--force", "work", moved)
		require.ErrorContains(t, f.push(second), fmt.Sprintf("has moved to %.10s", moved))
		require.Equal(t, moved, remote.Git("rev-parse", "work"))
	}
	remote.Git("branch", "--delete", "--force", "work")
	require.ErrorContains(t, f.push(second), "has been deleted")
	require.Empty(t, remote.Git("branch", "--list", "work"))

	remote.Git("branch", "work", theirs)
	remote.Git("fetch", "--quiet", f.repo.Dir, "work:work")
	require.Equal(t, mine, second.GetSource().GetBase())
	require.NoError(t, f.push(second), "the remote has only caught up with the base")
	require.NoError(t, f.push(second), "a second try finds it there")
	later := addByHand(remote, "later")
	require.NoError(t, f.push(second), "also behind another commit")
	require.Equal(t, later+"\n"+commitOf(second), remote.Git("rev-list", mine+"..work"))
}

func TestAFollowUpInheritsItsSpecAndNotTheBranchsSettings(t *testing.T) {
	f := newBranchFixture(t)
	first := f.first(&pb.RunSpec{
		AutoApprove: pb.AutoApprove_AUTO_APPROVE_ALL,
		AllowHosts:  []string{"example.com"},
		Limits:      &pb.Limits{MaxPlans: 5},
		Labels:      map[string]string{"team": "shop", runs.BatchLabel: "night"},
	})
	second := f.mustFollowUp(first, false)
	second.Plans = []*pb.Plan{{Approved: true, Setup: "make deps"}}
	f.fetch(f.repo, f.deliver(second, written("greenlight.yaml", "checks: ['true']\nknown_failures: [test]\nenv: {CI: ''}\nmax_plans: 9\n")))

	submitter := access.Caller{Name: "bob", Tenant: ann.Tenant, Roles: []pb.Role{pb.Role_ROLE_SUBMITTER}}
	request := &pb.FollowUpRunRequest{
		RunId:  first.GetId(),
		Task:   "Go on",
		Spec:   &pb.RunSpec{Model: "large"},
		Source: &pb.FollowUpRunRequest_Upload{Upload: f.upload("work")},
	}
	third, err := f.creator.FollowUp(t.Context(), submitter, request)
	require.NoError(t, err)
	spec := third.GetSpec()
	require.Equal(t, []string{"make test"}, spec.GetChecks())
	require.Empty(t, spec.GetKnownFailures())
	require.Empty(t, spec.GetEnvironment().GetEnv())
	require.EqualValues(t, 5, spec.GetLimits().GetMaxPlans())
	require.Equal(t, "make deps", spec.GetEnvironment().GetSetup())
	require.Equal(t, "large", spec.GetModel())
	require.Equal(t, []string{"example.com"}, spec.GetAllowHosts())
	require.Equal(t, map[string]string{"team": "shop"}, spec.GetLabels())
	require.Equal(t, pb.AutoApprove_AUTO_APPROVE_NONE, spec.GetAutoApprove(), "bob is no approver")

	f.creator.FollowUps.Specs.Policy.CapHosts = []string{"example.org"}
	_, err = f.followUp(first, false)
	require.Equal(t, codes.PermissionDenied, status.Code(err))
}

func TestWhatCannotBeFollowedUp(t *testing.T) {
	f := newBranchFixture(t)
	_, url := f.remote()
	f.repo.Write(testbed.Files{".env": "PASSWORD=1"})
	first := f.first(&pb.RunSpec{})
	second := f.deliver(f.mustFollowUp(first, false), written("second", ""))
	for want, request := range map[string]*pb.FollowUpRunRequest{
		"must say what to do":         {RunId: first.GetId()},
		"is preparing. Follow it":     {RunId: f.mustFollowUp(second, false).GetId(), Task: "Go on"},
		"adds to the branch work":     {RunId: first.GetId(), Task: "Go on", Spec: &pb.RunSpec{Branch: "other"}},
		"always a change":             {RunId: first.GetId(), Task: "Go on", Spec: &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_ASK}},
		"uncommitted work (.env), wh": {RunId: second.GetId(), Task: "Go on", Spec: &pb.RunSpec{Publish: &pb.Publish{Url: url}}},
	} {
		_, err := f.creator.FollowUp(t.Context(), ann, request)
		require.ErrorContains(t, err, want)
	}
	_, err := f.creator.FollowUp(t.Context(), access.Caller{Tenant: "blue"}, &pb.FollowUpRunRequest{RunId: first.GetId(), Task: "Go on"})
	require.ErrorContains(t, err, "only with a token of its tenant")
}

func TestWhatARunKeepsOfEarlierOnesIsBounded(t *testing.T) {
	var earlier []*pb.EarlierRun
	for n := range 20 {
		earlier = withEarlier(&pb.Run{Id: fmt.Sprint(n), Earlier: earlier, Spec: &pb.RunSpec{Task: strings.Repeat("é", 5000)}})
	}
	require.Len(t, earlier, maxEarlierRuns)
	require.Equal(t, "0 13 19", earlier[0].GetRunId()+" "+earlier[1].GetRunId()+" "+earlier[7].GetRunId())
	require.EqualValues(t, 12, earlier[1].GetSkipped())
	require.LessOrEqual(t, len(earlier[0].GetTask()), maxEarlierText)
}
