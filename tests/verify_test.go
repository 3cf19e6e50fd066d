package tests

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestAPatchIsVerifiedWithNoModelAndNoGate(t *testing.T) {
	w := newWorld(t, greeting, script{})
	api, ctx := w.dial(w.serve("--allow-model", "some-other-model"))
	remote := &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: w.repo.Serve(nil)}}
	request := func(from, to string, paths ...string) *pb.CreateRunRequest {
		patch := "--- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-" + from + "\n+" + to + "\n"
		spec := &pb.RunSpec{
			Task:         "Check it",
			Kind:         pb.RunKind_RUN_KIND_VERIFY,
			Checks:       []string{"grep -q hello greeting"},
			Verification: &pb.Verification{Paths: paths},
		}
		return &pb.CreateRunRequest{Spec: spec, Source: remote, Patch: []byte(patch)}
	}
	verify := func(request *pb.CreateRunRequest) (run *pb.Run) {
		created, err := api.CreateRun(ctx, request)
		require.NoError(t, err)
		events, err := api.WatchRun(ctx, &pb.WatchRunRequest{RunId: created.GetRun().GetId()})
		require.NoError(t, err)
		for {
			event, err := events.Recv()
			if errors.Is(err, io.EOF) {
				return run
			}
			require.NoError(t, err)
			if event.GetRun() != nil {
				run = event.GetRun()
			}
		}
	}

	good := verify(request("bye", "hello"))
	require.Equal(t, pb.RunState_RUN_STATE_SUCCEEDED, good.GetState(), good.GetReason())
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, good.GetVerdict().GetOutcome())
	require.Equal(t, good.GetDiff().GetTree(), good.GetRevisions()[0].GetTree())
	require.Zero(t, good.GetUsage().GetModelCalls())

	require.Equal(t, pb.Cause_CAUSE_CHECKS, verify(request("bye", "hi")).GetCause())
	require.Equal(t, pb.Cause_CAUSE_PATCH, verify(request("bye", "hello", "docs")).GetCause())

	_, err := api.CreateRun(ctx, request("something else", "hello"))
	require.Equal(t, codes.InvalidArgument, status.Code(err))
	require.ErrorContains(t, err, "the patch does not apply")

	change := request("bye", "hello")
	change.Spec.Kind = pb.RunKind_RUN_KIND_CHANGE
	_, err = api.CreateRun(ctx, change)
	require.ErrorContains(t, err, "only for RUN_KIND_VERIFY")
}
