package create

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// served is what the workers answer, or nil if none does.
type served struct{ list *workerv1.ModelList }

func (s served) Models(context.Context) *workerv1.ModelList { return s.list }

// newCreator gives one for questions, which need no source.
func newCreator(t *testing.T, models Models) *Creator {
	t.Helper()
	b := testbed.Bus(t)
	stored := store.New(b, store.Options{Log: slog.New(slog.DiscardHandler)})
	quotas := &quota.Keeper{Quotas: quota.Quotas{ActiveRuns: 2}, Runs: stored.Index}
	specs := Specs{
		Policy:  policy.Policy{Sandboxes: []pb.Sandbox{pb.Sandbox_SANDBOX_LOCAL}},
		Quotas:  quotas,
		Sources: tree.Cache{Dir: t.TempDir(), Bus: b},
		Models:  models,
	}
	return &Creator{Specs: specs, Quotas: quotas, Runs: stored.Runs}
}

func question(key, text string) *pb.CreateRunRequest {
	return &pb.CreateRunRequest{IdempotencyKey: key, Spec: &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_ASK, Task: text}}
}

func TestAKeyMakesOneRunForItsTenant(t *testing.T) {
	creator, ctx := newCreator(t, Models{Default: "small"}), t.Context()
	red, blue := access.Caller{Name: "ann", Tenant: "red"}, access.Caller{Name: "bob", Tenant: "blue"}
	first, err := creator.Create(ctx, red, question("key", "Why?"))
	require.NoError(t, err)
	require.Equal(t, "ann", first.GetSubmitter())
	_, err = creator.Create(ctx, red, question("", "Why?"))
	require.NoError(t, err)
	_, err = creator.Create(ctx, red, question("", "Why?"))
	require.Equal(t, codes.ResourceExhausted, status.Code(err))

	again, err := creator.Create(ctx, red, question("key", "Why?"))
	require.NoError(t, err, "a repeated call needs no room")
	require.Equal(t, first.GetId(), again.GetId())
	_, err = creator.Create(ctx, red, question("key", "How?"))
	require.Equal(t, codes.AlreadyExists, status.Code(err))

	other, err := creator.Create(ctx, blue, question("key", "Why?"))
	require.NoError(t, err)
	require.NotEqual(t, first.GetId(), other.GetId())
}

func TestARunThatIsPreparedForABatchNamesItsSubmittersCredential(t *testing.T) {
	caller := access.Caller{Name: "ann", Actor: "ann via token 7hw2c5ne", Tenant: "red"}
	first, err := newCreator(t, Models{Default: "small"}).Prepare(t.Context(), caller, question("key", "Why?"))
	require.NoError(t, err)
	require.Equal(t, caller.Actor, first.GetRun().GetSubmittedBy())
}

func TestARunIsTakenWithNoWorkerAndHeldToThePolicyLater(t *testing.T) {
	models := Models{Catalog: served{}, Policy: policy.Policy{Models: []string{"small*"}}}
	run, err := newCreator(t, models).Create(t.Context(), access.Caller{Tenant: "red"}, question("", "Why?"))
	require.NoError(t, err)
	require.Empty(t, run.GetSpec().GetModel())

	listing := func(name string) machine.Finished {
		list := &workerv1.ModelList{Models: []*workerv1.Model{{Name: name}}}
		return machine.Finished{Result: &pb.JobResult{Value: &pb.JobResult_Models{Models: list}}}
	}
	stopped := models.ChooseLate(run, listing("large")).(machine.Finished)
	require.Contains(t, stopped.Result.GetStop().GetReason(), "--allow-model")
	chosen := models.ChooseLate(run, listing("small")).(machine.Chosen)
	require.Equal(t, "small", chosen.Spec.GetModel())
}
