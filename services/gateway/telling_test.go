package gateway

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// toldAttempts counts the attempts whose journals have a message.
func (s *stage) toldAttempts(run *pb.Run) int {
	attempts := map[uint32]bool{}
	for event, err := range s.gateway.store.Runs.Events(s.t.Context(), run.GetId(), 0) {
		require.NoError(s.t, err)
		if event.Entry.GetTold() != nil {
			attempts[event.Entry.GetJob().GetAttempt()] = true
		}
	}
	return len(attempts)
}

func (s *stage) executingTwice() *pb.Run {
	run := s.begin(func(run *pb.Run) { run.Spec.Attempts = 2 })
	return s.reach(run, pb.RunState_RUN_STATE_EXECUTING)
}

func TestWhoMayTellARunAndWhat(t *testing.T) {
	s := newStage(t, Settings{})
	run := s.executingTwice()
	tell := func(caller context.Context, text string) codes.Code {
		_, err := s.TellRun(caller, &pb.TellRunRequest{RunId: run.GetId(), Text: text})
		return status.Code(err)
	}
	ann := s.as("ann", pb.Role_ROLE_SUBMITTER)
	stranger := s.holding(&pb.Token{Name: "ann", Tenant: "blue", Roles: []pb.Role{pb.Role_ROLE_APPROVER}})
	require.Equal(t, codes.NotFound, tell(stranger, "use tabs"))
	require.Equal(t, codes.PermissionDenied, tell(s.as("vic", pb.Role_ROLE_VIEWER), "use tabs"))
	require.Equal(t, codes.PermissionDenied, tell(s.as("sam", pb.Role_ROLE_SUBMITTER), "use tabs"))
	require.Equal(t, codes.InvalidArgument, tell(ann, " \n"))
	require.Equal(t, codes.InvalidArgument, tell(ann, strings.Repeat("x", 4097)))
	require.Zero(t, s.toldAttempts(run))

	require.Equal(t, codes.OK, tell(ann, "use tabs"))
	require.Equal(t, 2, s.toldAttempts(run), "the journals have it before the call returns")
	require.Equal(t, codes.OK, tell(s.as("bob", pb.Role_ROLE_APPROVER), "wide ones"))
}

func TestAMessageReachesTheJournalsThoughItsGatewayDiedFirst(t *testing.T) {
	s := newStage(t, Settings{})
	run := s.executingTwice()
	run, err := s.gateway.store.Runs.Apply(t.Context(), run.GetId(), machine.Tell{Text: "use tabs"})
	require.NoError(t, err)
	require.Len(t, runs.Unread(run), 1)
	require.Zero(t, s.toldAttempts(run))
	subscription, err := s.gateway.store.Runs.Subscribe(run.GetId(), false)
	require.NoError(t, err)
	defer subscription.Close()

	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	s.gateway.store.DeclareQueues(t.Context())
	serving.Go(func() { s.gateway.store.ServeOutbox(t.Context()) })
	for s.toldAttempts(run) < 2 {
		testbed.Receive(t, subscription.Stored)
	}
}
