package gateway

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestASubmittersWordsGetNothingApproved(t *testing.T) {
	s := newStage(t, Settings{})
	submitter, approver := s.as("ann", pb.Role_ROLE_SUBMITTER), s.as("bob", pb.Role_ROLE_APPROVER)
	openPlans := func(run *pb.Run) { run.Spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_PLAN }

	run := s.reach(s.begin(openPlans), pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL)
	require.Equal(t, codes.FailedPrecondition, status.Code(s.revise(submitter, run, "stale")))
	require.NoError(t, s.revise(approver, run, run.GetApproval().GetId()))
	run = s.reach(run, pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL)
	require.Equal(t, "auto-approve", run.GetDecisions()[2].GetActor(), "neither a refusal nor an approver ends auto-approval")

	require.NoError(t, s.revise(submitter, run, run.GetApproval().GetId()))
	run = s.reach(run, pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL)
	require.Equal(t, pb.AutoApprove_AUTO_APPROVE_NONE, run.GetSpec().GetAutoApprove())
	require.Equal(t, codes.PermissionDenied, status.Code(s.approve(submitter, run, run.GetApproval().GetId())))

	for message, want := range map[string]pb.AutoApprove{"": pb.AutoApprove_AUTO_APPROVE_PLAN, "Do more": pb.AutoApprove_AUTO_APPROVE_NONE} {
		run = s.reach(s.begin(openPlans), pb.RunState_RUN_STATE_NEEDS_ATTENTION)
		continued, err := s.ContinueRun(submitter, &pb.ContinueRunRequest{RunId: run.GetId(), Message: message})
		require.NoError(t, err)
		require.Equal(t, want, continued.GetRun().GetSpec().GetAutoApprove())
	}
}

func TestAnApprovalKeepsItsRemark(t *testing.T) {
	s := newStage(t, Settings{})
	run := s.reach(s.begin(nil), pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL)
	request := &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId(), Message: "As agreed"}
	response, err := s.Approve(s.as("bob", pb.Role_ROLE_APPROVER), request)
	require.NoError(t, err)
	require.Equal(t, "As agreed", response.GetRun().GetDecisions()[0].GetMessage())
}

func TestACallerWithNoRoleLearnsWhoTheyAreAndNoMore(t *testing.T) {
	s := newStage(t, Settings{})
	token := &pb.Token{Name: "ann", Tenant: "red", ExpireTime: timestamppb.New(time.Now().Add(time.Hour))}
	ctx := s.holding(token)
	me, err := s.WhoAmI(ctx, &pb.WhoAmIRequest{})
	require.NoError(t, err)
	require.Equal(t, []string{"ann", "red", token.GetId()}, []string{me.GetName(), me.GetTenant(), me.GetTokenId()})
	require.Equal(t, pb.Credential_CREDENTIAL_TOKEN, me.GetCredential())
	require.Equal(t, token.GetExpireTime().AsTime(), me.GetExpireTime().AsTime())
	require.Contains(t, me.GetServer(), "127.0.0.1:")

	require.Equal(t, codes.PermissionDenied, status.Code(errorOf(s.ListRuns(ctx, &pb.ListRunsRequest{}))))
	require.Equal(t, codes.Unauthenticated, status.Code(errorOf(s.WhoAmI(t.Context(), &pb.WhoAmIRequest{}))))
}

func TestAnInboxFollowsItsTenantsGates(t *testing.T) {
	s := newStage(t, Settings{})
	stream, err := s.WatchInbox(s.as("bob", pb.Role_ROLE_VIEWER), &pb.WatchInboxRequest{})
	require.NoError(t, err)
	next := func() (ids []string) {
		response, err := stream.Recv()
		require.NoError(t, err)
		for _, run := range response.GetRuns() {
			ids = append(ids, run.GetId())
		}
		return ids
	}
	require.Empty(t, next())

	s.reach(s.begin(func(run *pb.Run) { run.Tenant = "blue" }), pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL)
	run := s.reach(s.begin(nil), pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL)
	require.Equal(t, []string{run.GetId()}, next())
	s.reach(run, pb.RunState_RUN_STATE_EXECUTING)
	require.Empty(t, next())
}
