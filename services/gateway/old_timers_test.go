package gateway

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// An oldStore is one as stored formats 1 and 2 left it: the outbox has seen every state, so only what it queued can act.
type oldStore struct {
	*testing.T
	bus *bus.Bus
}

func (s oldStore) addRun(run *pb.Run) (sequence uint64) {
	run.Tenant = "default"
	run.UpdateTime = timestamppb.Now()
	subject := bus.StateSubject(run.GetId())
	sequence, err := s.bus.Append(s.Context(), subject, subject, 0, &pb.Record{Run: run})
	require.NoError(s, err)

	queue.Declare(s.Context(), s.bus.Runs, "outbox", queue.DefaultLease, quiet, bus.States)
	require.NoError(s, s.next(s.bus.Runs, "outbox").DoubleAck(s.Context()))
	return sequence
}

func (s oldStore) next(stream jetstream.Stream, name string) jetstream.Msg {
	consumer, err := stream.Consumer(s.Context(), name)
	require.NoError(s, err)
	message, err := consumer.Next()
	require.NoError(s, err)
	return message
}

func (s oldStore) publish(subject string, m proto.Message) {
	data, err := proto.Marshal(m)
	require.NoError(s, err)
	_, err = s.bus.JS.Publish(s.Context(), subject, data)
	require.NoError(s, err)
}

// remind queues a reminder that a gateway has already looked at, and put off.
func (s oldStore) remind(name, run string, sequence uint64) {
	s.publish("greenlight.queue."+name+".default", &pb.Reminder{RunId: run, Sequence: sequence})
	queue.Declare(s.Context(), s.bus.Jobs, name, queue.DefaultLease, quiet, "greenlight.queue."+name+".*")
	require.NoError(s, s.next(s.bus.Jobs, name).NakWithDelay(time.Hour))
}

var quiet = slog.New(slog.DiscardHandler)

func TestRemindersAndSweepsOfFormats1And2StillFire(t *testing.T) {
	s, ctx := oldStore{T: t, bus: testbed.Bus(t)}, t.Context()
	inAMoment := timestamppb.New(time.Now().Add(time.Second))
	nextMonth := timestamppb.New(time.Now().Add(720 * time.Hour))

	unanswered := s.addRun(&pb.Run{
		Id:       "unanswered",
		State:    pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL,
		Plans:    []*pb.Plan{{Number: 1}},
		Approval: &pb.Approval{Id: "plan-1", Gate: pb.Gate_GATE_PLAN, ExpireTime: inAMoment},
	})
	s.remind("expiry", "unanswered", unanswered)
	stuck := s.addRun(&pb.Run{Id: "stuck", State: pb.RunState_RUN_STATE_NEEDS_ATTENTION})
	s.remind("notice", "stuck", stuck)
	for _, run := range []*pb.Run{{Id: "old", RemoveTime: inAMoment}, {Id: "recent", RemoveTime: nextMonth}} {
		run.State = pb.RunState_RUN_STATE_SUCCEEDED
		s.addRun(run)
		s.publish("greenlight.sweep.2592000000", &pb.Sweep{Holder: run.GetId(), Due: run.GetRemoveTime()})
	}

	notices := make(chan string, 8)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notice struct {
			Data struct{ ID, State string }
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&notice))
		notices <- notice.Data.ID + " " + notice.Data.State
	}))
	t.Cleanup(hook.Close)
	g := New(Settings{Webhook: Webhook{URL: hook.URL}}, s.bus, tree.Cache{Dir: t.TempDir(), Bus: s.bus}, quiet)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { g.Serve(ctx) })

	told := []string{testbed.Receive(t, notices), testbed.Receive(t, notices)}
	require.ElementsMatch(t, []string{"stuck RUN_STATE_NEEDS_ATTENTION", "unanswered RUN_STATE_REJECTED"}, told)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.ErrorIs(t, g.store.Runs.Exists(ctx, "old"), store.ErrNotFound)
		left, err := s.bus.Subjects(ctx, s.bus.Jobs, ">")
		assert.NoError(t, err)
		assert.Equal(t, []string{"greenlight.sweep.2592000000"}, left, "only the sweep that is not due")
		for _, name := range []string{"expiry", "notice"} {
			_, err := s.bus.Jobs.Consumer(ctx, name)
			assert.ErrorIs(t, err, jetstream.ErrConsumerNotFound)
		}
	}, time.Minute, 5*time.Millisecond)
	require.NoError(t, g.store.Runs.Exists(ctx, "recent"))
}
