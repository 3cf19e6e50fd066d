package gateway

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func errorOf[T any](_ T, err error) error { return err }

func (s *stage) download(ctx context.Context, run *pb.Run, artifact pb.Artifact) error {
	stream, err := s.DownloadArtifact(ctx, &pb.DownloadArtifactRequest{RunId: run.GetId(), Artifact: artifact})
	require.NoError(s.t, err)
	return errorOf(stream.Recv())
}

func (s *stage) approve(ctx context.Context, run *pb.Run, approval string) error {
	return errorOf(s.Approve(ctx, &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: approval}))
}

func (s *stage) revise(ctx context.Context, run *pb.Run, approval string) error {
	return errorOf(s.Revise(ctx, &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: approval, Message: "Smaller"}))
}

// assertRefusal holds an error to its code, and to a text with the given words and none of the protocol's.
func assertRefusal(t *testing.T, err error, code codes.Code, words, name string) {
	t.Helper()
	refused := status.Convert(err)
	assert.Equal(t, code, refused.Code(), "%s: %v", name, err)
	assert.Contains(t, refused.Message(), words, name)
	assert.Contains(t, refused.Message(), "`greenlight ", name)
	assert.NotRegexp(t, `%!|[A-Z]+_[A-Z]+_`, refused.Message(), name)
}

func TestEachCommandThatAStateRefusesNamesTheNextStep(t *testing.T) {
	s := newStage(t, Settings{})
	ctx := s.as("bob", pb.Role_ROLE_ADMIN)
	commands := map[string]func(*pb.Run) error{
		"approve": func(run *pb.Run) error { return s.approve(ctx, run, "stale") },
		"revise":  func(run *pb.Run) error { return s.revise(ctx, run, "stale") },
		"reject": func(run *pb.Run) error {
			return errorOf(s.Reject(ctx, &pb.RejectRequest{RunId: run.GetId(), ApprovalId: "stale"}))
		},
		"continue": func(run *pb.Run) error {
			return errorOf(s.ContinueRun(ctx, &pb.ContinueRunRequest{RunId: run.GetId()}))
		},
		"cancel":   func(run *pb.Run) error { return errorOf(s.CancelRun(ctx, &pb.CancelRunRequest{RunId: run.GetId()})) },
		"fork":     func(run *pb.Run) error { return errorOf(s.ForkRun(ctx, &pb.ForkRunRequest{RunId: run.GetId()})) },
		"refresh":  func(run *pb.Run) error { return errorOf(s.RefreshRun(ctx, &pb.RefreshRunRequest{RunId: run.GetId()})) },
		"fetch":    func(run *pb.Run) error { return s.download(ctx, run, pb.Artifact_ARTIFACT_BUNDLE) },
		"evidence": func(run *pb.Run) error { return s.download(ctx, run, pb.Artifact_ARTIFACT_EVIDENCE) },
	}
	// These word their refusals for themselves.
	others := map[string]struct {
		call    func(*pb.Run) error
		refuses func(*pb.Run) bool
	}{
		"tell": {
			func(run *pb.Run) error {
				return errorOf(s.TellRun(ctx, &pb.TellRunRequest{RunId: run.GetId(), Text: "Use tabs"}))
			},
			func(run *pb.Run) bool {
				return !runs.Working(run) || run.GetState() == pb.RunState_RUN_STATE_DELIVERING
			},
		},
		"followup": {
			func(run *pb.Run) error {
				return errorOf(s.FollowUpRun(ctx, &pb.FollowUpRunRequest{RunId: run.GetId(), Task: "More"}))
			},
			func(run *pb.Run) bool { return run.GetDelivery() == nil },
		},
	}
	// Every state refuses these three, as they name an approval that does not wait.
	const answers = "approve revise reject "
	table := map[string]struct{ refused, next string }{
		"PREPARING":              {"continue fetch evidence fork", "is preparing. Follow it with `greenlight watch ID`"},
		"PLANNING":               {"continue fetch evidence fork", "is planning. Follow it with `greenlight watch ID`"},
		"AWAITING_PLAN_APPROVAL": {"continue fetch evidence fork", "approval of its plan. Read it with `greenlight show ID`"},
		"EXECUTING":              {"continue fetch evidence", "is executing. Follow it with `greenlight watch ID`"},
		"VERIFYING":              {"continue fetch evidence", "is verifying. Follow it with `greenlight watch ID`"},
		"AWAITING_DIFF_APPROVAL": {"continue fetch evidence", "approval of its diff. Read it with `greenlight show ID`"},
		"DELIVERING":             {"continue fetch evidence", "is delivering. Follow it with `greenlight watch ID`"},
		"NEEDS_ATTENTION":        {"fetch evidence fork", "use `greenlight continue ID` or `greenlight cancel ID`"},
		"SUCCEEDED":              {"continue cancel", "has succeeded. Get its branch with `greenlight fetch ID`"},
		"FAILED":                 {"continue cancel fetch evidence fork", "has failed. `greenlight show ID` says why"},
		"REJECTED":               {"continue cancel fetch evidence fork", "was rejected. `greenlight show ID` says why"},
		"CANCELLED":              {"continue fetch evidence fork", "was cancelled. `greenlight show ID` says why"},
	}
	require.Len(t, table, len(pb.RunState_name)-1, "a state has no row")
	for state, row := range table {
		run := s.reach(s.begin(nil), pb.RunState(pb.RunState_value["RUN_STATE_"+state]))
		next := strings.ReplaceAll(row.next, "ID", run.GetId())
		for command := range strings.FieldsSeq(answers + row.refused) {
			assertRefusal(t, commands[command](run), codes.FailedPrecondition, next, command+" while "+state)
		}
		if state == "AWAITING_DIFF_APPROVAL" || state == "SUCCEEDED" { // only these are asked for their base
			assertRefusal(t, commands["refresh"](run), codes.InvalidArgument, "`greenlight refresh "+run.GetId(), "refresh while "+state)
		} else {
			assertRefusal(t, commands["refresh"](run), codes.FailedPrecondition, next, "refresh while "+state)
		}
		for command, other := range others {
			if other.refuses(run) {
				assertRefusal(t, other.call(run), codes.FailedPrecondition, "", command+" while "+state)
			}
		}
	}
}

func TestEveryOtherRefusalNamesTheNextStep(t *testing.T) {
	settings := Settings{}
	settings.NoSelfApproval = true
	settings.ActiveRuns = 6
	settings.Sandboxes = []pb.Sandbox{pb.Sandbox_SANDBOX_DOCKER}
	s := newStage(t, settings)
	const planGate = pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL
	bob, cy := s.as("bob", pb.Role_ROLE_ADMIN), s.as("cy", pb.Role_ROLE_SUBMITTER)
	run := s.reach(s.begin(nil), planGate)
	waiting := run.GetApproval().GetId()
	answered := s.reach(s.begin(nil), pb.RunState_RUN_STATE_EXECUTING)
	hasty := func(run *pb.Run) { run.Spec.Limits.ApprovalTimeout = durationpb.New(time.Nanosecond) }
	expired := s.reach(s.begin(hasty), planGate)
	stopped := s.reach(s.begin(nil), pb.RunState_RUN_STATE_NEEDS_ATTENTION)
	resume := func(request *pb.ContinueRunRequest) error {
		request.RunId = stopped.GetId()
		return errorOf(s.ContinueRun(bob, request))
	}
	question := &pb.RunSpec{Task: "Why?", Kind: pb.RunKind_RUN_KIND_ASK, Environment: &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_LOCAL}}
	badToken := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer wrong")
	oldToken := s.holding(&pb.Token{Name: "di", ExpireTime: timestamppb.New(time.Unix(1e9, 0))})

	const precondition, denied, unknown = codes.FailedPrecondition, codes.PermissionDenied, codes.Unauthenticated
	for words, c := range map[string]struct {
		err  error
		code codes.Code
	}{
		"already answered with approve, by bob": {s.revise(bob, answered, answered.GetDecisions()[0].GetApprovalId()), precondition},
		"the approval has expired":              {s.approve(bob, expired, expired.GetApproval().GetId()), precondition},
		"has changed since it was read":         {resume(&pb.ContinueRunRequest{UpdateTime: timestamppb.Now()}), precondition},
		"--max-tokens in place of --max-cost":   {resume(&pb.ContinueRunRequest{Limits: &pb.Limits{MaxCost: 1}}), precondition},
		"no earlier diff":                       {s.download(bob, run, pb.Artifact_ARTIFACT_INTERDIFF), precondition},
		"token create cy --role approver":       {s.approve(cy, run, waiting), denied},
		"only to a run of their own":            {s.revise(cy, run, waiting), denied},
		"Ask another approver":                  {s.approve(s.as("ann", pb.Role_ROLE_APPROVER), run, waiting), denied},
		"does not offer the local sandbox":      {errorOf(s.CreateRun(bob, &pb.CreateRunRequest{Spec: question})), denied},
		"`greenlight list`":                     {s.approve(bob, &pb.Run{Id: "nosuchrun000"}, waiting), codes.NotFound},
		"needs a token":                         {s.approve(t.Context(), run, waiting), unknown},
		"does not know that token":              {s.approve(badToken, run, waiting), unknown},
		"the token expired":                     {s.approve(oldToken, run, waiting), unknown},
	} {
		assertRefusal(t, c.err, c.code, words, words)
	}

	s.begin(nil)
	s.begin(nil)
	overQuota := errorOf(s.CreateRun(bob, &pb.CreateRunRequest{Spec: &pb.RunSpec{Task: "Why?", Kind: pb.RunKind_RUN_KIND_ASK}}))
	assertRefusal(t, overQuota, codes.ResourceExhausted, "`greenlight cancel ID`", "the quota of runs")
}
