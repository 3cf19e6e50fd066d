package executor_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor"
)

func TestTheRunsStateDecidesWhoGetsAThrowawaySandbox(t *testing.T) {
	store := jobtest.NewStore(t)
	recalls, returned := make(chan context.CancelFunc, 1), make(chan struct{})
	borrow := func(ctx context.Context) (context.Context, func(), bool) {
		ctx, recall := context.WithCancel(ctx)
		recalls <- recall
		return ctx, func() { close(returned) }, true
	}
	go executor.Executor{}.ServeThrowaways(store.Bus, slog.Default())(t.Context(), borrow)

	open := func(service string, change func(*pb.Record)) *workerv1.ThrowawayOpened {
		spec := &pb.RunSpec{ThrowawaySandbox: true, Environment: &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_DOCKER, Image: "image"}}
		work := store.Work(t, &pb.Record{Run: &pb.Run{Spec: spec, Source: &pb.Source{}}, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN}})
		request, err := proto.Marshal(&workerv1.OpenThrowaway{RunId: work.Run().GetId(), JobId: work.Job().GetId()})
		require.NoError(t, err)
		change(work.Record)
		subject := bus.StateSubject(work.Run().GetId())
		_, err = store.Bus.Append(t.Context(), subject, subject, 0, work.Record)
		require.NoError(t, err)

		var answer *nats.Msg
		for answer == nil { // the server may not listen yet
			answer, err = store.Bus.JS.Conn().RequestWithContext(t.Context(), bus.ThrowawayOpenSubject(service), request)
			if err != nil {
				require.ErrorIs(t, err, nats.ErrNoResponders)
			}
		}
		opened := new(workerv1.ThrowawayOpened)
		require.NoError(t, proto.Unmarshal(answer.Data, opened))
		return opened
	}
	for name, change := range map[string]func(*pb.Record){
		"the local back end":  func(r *pb.Record) { r.Run.Spec.Environment.Sandbox = pb.Sandbox_SANDBOX_LOCAL },
		"turned off":          func(r *pb.Record) { r.Run.Spec.ThrowawaySandbox = false },
		"a summary":           func(r *pb.Record) { r.Job.Kind = pb.JobKind_JOB_KIND_SUMMARISE },
		"another's job":       func(r *pb.Record) { r.Job.Kind = pb.JobKind_JOB_KIND_REVIEW },
		"a job that has gone": func(r *pb.Record) { r.Job = nil },
	} {
		require.Empty(t, open(bus.Planner, change).GetSession(), name)
	}

	session := open(bus.Planner, func(*pb.Record) {}).GetSession()
	require.NotEmpty(t, session)
	testbed.Receive(t, recalls)()
	testbed.Receive(t, returned)
	_, err := store.Bus.JS.Conn().RequestWithContext(t.Context(), bus.ThrowawaySubject(bus.Planner, session), nil)
	require.ErrorIs(t, err, nats.ErrNoResponders, "a worker learns at once that a job has taken the slot")
}
