package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// A stage is a gateway behind its real server, with no workers: the test moves each run to the state that it wants.
type stage struct {
	pb.RunServiceClient
	t       *testing.T
	gateway *Gateway
	runs    int
}

func newStage(t *testing.T, settings Settings) *stage {
	b := testbed.Bus(t)
	g := New(settings, b, tree.Cache{Bus: b, Dir: t.TempDir()}, slog.New(slog.DiscardHandler))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := g.Server()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &stage{RunServiceClient: pb.NewRunServiceClient(conn), t: t, gateway: g}
}

// as gives the context of calls with a new token of the tenant red.
func (s *stage) as(name string, roles ...pb.Role) context.Context {
	return s.holding(&pb.Token{Name: name, Tenant: "red", Roles: roles})
}

func (s *stage) holding(token *pb.Token) context.Context {
	secret, err := access.Tokens{Store: s.gateway.store.Tokens}.Create(s.t.Context(), token)
	require.NoError(s.t, err)
	return metadata.AppendToOutgoingContext(s.t.Context(), "authorization", "Bearer "+secret)
}

// begin stores a run that ann of the tenant red has submitted.
func (s *stage) begin(change func(*pb.Run)) *pb.Run {
	s.runs++
	limits := &pb.Limits{MaxPlans: 3, MaxModelCalls: 10, MaxTokens: 1000, MaxTime: durationpb.New(time.Hour)}
	spec := &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_CHANGE, NoReview: true, Environment: &pb.Environment{Image: "image"}, Limits: limits}
	run := &pb.Run{Id: fmt.Sprintf("%012d", s.runs), Tenant: "red", Submitter: "ann", Spec: spec}
	if change != nil {
		change(run)
	}
	record, err := s.gateway.store.Runs.Create(s.t.Context(), machine.Create{Run: run})
	require.NoError(s.t, err)
	return record.GetRun()
}

// goodResults are those of jobs that went well.
var goodResults = map[pb.JobKind]*pb.JobResult{
	pb.JobKind_JOB_KIND_PREPARE: {Value: &pb.JobResult_Checks{Checks: &pb.Checks{Runs: []*pb.CheckRun{{}}}}},
	pb.JobKind_JOB_KIND_PLAN:    {Value: &pb.JobResult_Plan{Plan: &pb.Plan{Steps: []*pb.Step{{Title: "Fix"}}}}},
	pb.JobKind_JOB_KIND_EXECUTE: {Value: &pb.JobResult_Execution{Execution: &pb.Execution{}}},
	pb.JobKind_JOB_KIND_INSPECT: {Value: &pb.JobResult_Diff{Diff: &pb.Diff{Tree: "tree", Files: []*pb.FileStat{{Path: "a"}}}}},
	pb.JobKind_JOB_KIND_VERIFY: {Value: &pb.JobResult_Judgement{Judgement: &pb.Judgement{
		Verdict: &pb.Verdict{Outcome: pb.Outcome_OUTCOME_UNVERIFIED},
	}}},
	pb.JobKind_JOB_KIND_SUMMARISE: {Value: &pb.JobResult_Summary{Summary: "Fixed."}},
	pb.JobKind_JOB_KIND_DELIVER:   {Value: &pb.JobResult_Delivery{Delivery: &pb.Delivery{Bundle: &pb.Blob{}}}},
}

// reach takes a run to a state, by the shortest way.
func (s *stage) reach(run *pb.Run, state pb.RunState) *pb.Run {
	for {
		record, _, err := s.gateway.store.Runs.Load(s.t.Context(), run.GetId())
		require.NoError(s.t, err)
		if record.GetRun().GetState() == state {
			return record.GetRun()
		}
		_, err = s.gateway.store.Runs.Apply(s.t.Context(), run.GetId(), stepTowards(state, record))
		require.NoError(s.t, err)
		require.True(s.t, record.GetJob() != nil || record.GetRun().GetApproval() != nil, "it ended before it was %s", state)
	}
}

func stepTowards(state pb.RunState, record *pb.Record) machine.Input {
	stop := func(cause pb.Cause) machine.Input {
		return machine.Finished{Job: record.GetJob(), Result: &pb.JobResult{Value: &pb.JobResult_Stop{Stop: &pb.Stop{Cause: cause}}}}
	}
	approval := record.GetRun().GetApproval()
	switch {
	case state == pb.RunState_RUN_STATE_CANCELLED:
		return machine.Cancel{}
	case state == pb.RunState_RUN_STATE_FAILED:
		return stop(pb.Cause_CAUSE_SETUP)
	case state == pb.RunState_RUN_STATE_NEEDS_ATTENTION:
		return stop(pb.Cause_CAUSE_BLOCKED)
	case approval != nil && state == pb.RunState_RUN_STATE_REJECTED:
		return machine.Answer{ApprovalID: approval.GetId(), Answer: pb.Answer_ANSWER_REJECT, Actor: "bob"}
	case approval != nil:
		return machine.Answer{ApprovalID: approval.GetId(), Answer: pb.Answer_ANSWER_APPROVE, Actor: "bob"}
	}
	return machine.Finished{Job: record.GetJob(), Result: goodResults[record.GetJob().GetKind()]}
}
