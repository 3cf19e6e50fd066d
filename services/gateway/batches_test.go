package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/batch"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A batchStage is a gateway with one batch, and no workers.
type batchStage struct {
	*testing.T
	bus     *bus.Bus
	gateway *Gateway
}

var (
	batchOwner = access.Caller{Name: "ann", Actor: "ann", Tenant: "red", Roles: []pb.Role{pb.Role_ROLE_SUBMITTER}}
	nightly    = store.BatchID(batchOwner.Tenant, "nightly")
)

func newBatchStage(t *testing.T, retention time.Duration) batchStage {
	t.Parallel()
	b := testbed.Bus(t)
	policy := Policy{Sandboxes: []pb.Sandbox{pb.Sandbox_SANDBOX_LOCAL}}
	settings := Settings{Policy: policy, Model: "small", Lasting: true, Retention: retention}
	return batchStage{T: t, bus: b, gateway: New(settings, b, tree.Cache{Bus: b, Dir: t.TempDir()}, quiet)}
}

// serve runs one of the gateway's loops until the test ends.
func (s batchStage) serve(loop func(context.Context)) {
	var serving sync.WaitGroup
	serving.Go(func() { loop(s.Context()) })
	s.Cleanup(serving.Wait)
}

// submit gives each task an upload of its own, and lets one work at a time. It returns the submission's id.
func (s batchStage) submit(tasks ...string) string {
	ctx, service := s.Context(), s.gateway.batchService
	draft, err := service.Intake.Begin(ctx, batchOwner, "nightly", &pb.BatchSettings{Jobs: 1})
	require.NoError(s, err)
	for _, id := range tasks {
		repo := testbed.NewRepo(s, testbed.Files{id: id, "greenlight.yaml": "checks: [make]\n"})
		upload, err := service.Sources.Upload(ctx, batchOwner.Tenant, func(w io.Writer) error {
			return source.Folder(ctx, repo.Dir, source.Options{}, w)
		})
		require.NoError(s, err)
		task := &pb.BatchTask{Id: id, Spec: &pb.RunSpec{Task: id}, Source: &pb.BatchTask_Upload{Upload: &pb.Upload{UploadId: upload}}}
		require.NoError(s, draft.Add(ctx, task))
	}
	_, err = draft.Commit(ctx)
	require.NoError(s, err)
	report, err := service.Scheduler.Get(ctx, nightly)
	require.NoError(s, err)
	return report.Batch.GetSubmissionId()
}

// heldBy gives the scopes that a submission or a run holds. The list of a submission's tasks is one.
func (s batchStage) heldBy(holder string) (scopes []string) {
	holders, err := s.bus.Holders(s.Context())
	assert.NoError(s, err)
	for scope, theirs := range holders {
		if slices.Contains(theirs, holder) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// passAnHour fires the timers that were set with a holder's holds.
func (s batchStage) passAnHour(holder string) {
	for _, scope := range s.heldBy(holder) {
		timer := &workerv1.Timer{Task: &workerv1.Timer_Removal{Removal: &workerv1.Removal{Holder: holder, Source: scope}}}
		require.NoError(s, s.gateway.retention.Fire(s.Context(), timer))
	}
}

func (s batchStage) await(what string, holds func() bool) {
	s.Helper()
	require.Eventually(s, holds, time.Minute, 10*time.Millisecond, what)
}

// started awaits the one run that has not ended.
func (s batchStage) started() (id string) {
	query := store.Query{Sees: batchOwner.Sees, States: []pb.RunState{pb.RunState_RUN_STATE_PREPARING}}
	s.await("a task starts", func() bool {
		found, _, _ := s.gateway.store.Index.List(s.Context(), query)
		if len(found) > 0 {
			id = found[0].GetId()
		}
		return id != ""
	})
	return id
}

func (s batchStage) cancel(id string) {
	_, err := s.gateway.store.Runs.Apply(s.Context(), id, machine.Cancel{})
	require.NoError(s, err)
}

func TestOnlyTheNewestSubmissionHoldsItsSourcesPastTheHour(t *testing.T) {
	s := newBatchStage(t, 0)
	first := s.submit("a", "b")
	s.passAnHour(first)
	require.Len(t, s.heldBy(first), 3)

	second := s.submit("c")
	s.passAnHour(first)
	s.passAnHour(second)
	require.Empty(t, s.heldBy(first))
	sizes, err := s.bus.SourceSizes(t.Context(), batchOwner.Tenant)
	require.NoError(t, err)
	require.Len(t, sizes, 2, "the tenant is charged for one upload and one list")
}

func TestABatchLetsGoOfEachUploadAndIsRemovedAfterItsRuns(t *testing.T) {
	s := newBatchStage(t, time.Millisecond)
	replaced, submission := s.submit("old"), s.submit("a", "b")
	s.serve(s.gateway.Serve)
	for _, held := range []int{2, 1} {
		id := s.started()
		s.await(fmt.Sprint("the submission holds ", held), func() bool { return len(s.heldBy(submission)) == held })
		require.Len(t, s.heldBy(id), 1)
		require.Empty(t, s.heldBy(replaced))
		s.cancel(id)
	}
	s.await("all is removed", func() bool {
		holders, err := s.bus.Holders(t.Context())
		return err == nil && len(holders) == 0
	})
	s.await("the batch is gone", func() bool {
		_, err := s.gateway.batchService.Scheduler.Get(t.Context(), nightly)
		return errors.Is(err, batch.ErrNoBatch)
	})
}
