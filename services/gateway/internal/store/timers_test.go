package store

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

var quiet = slog.New(slog.DiscardHandler)

func newStore(t *testing.T) *Store {
	t.Helper()
	return New(testbed.Bus(t), Options{Log: quiet})
}

func expiryAt(id string, due time.Time) *workerv1.Timer {
	return &workerv1.Timer{Id: id, Due: timestamppb.New(due), Task: &workerv1.Timer_Expiry{Expiry: &workerv1.Expiry{RunId: id}}}
}

// count is how many messages of the jobs' stream match a filter.
func count(t *testing.T, s *Store, filter string) uint64 {
	t.Helper()
	n, err := s.bus.Count(t.Context(), s.bus.Jobs, filter)
	require.NoError(t, err)
	return n
}

// serveForAMoment is a command that hosts the gateway and leaves at once. It gives the ids of the expiries that fired.
func serveForAMoment(t *testing.T, s *Store) (fired []string) {
	t.Helper()
	ended, end := context.WithCancel(t.Context())
	end()
	var mu sync.Mutex
	s.Timers.Serve(ended, map[string]FireFunc{"expiry": func(_ context.Context, timer *workerv1.Timer) time.Duration {
		mu.Lock()
		defer mu.Unlock()
		fired = append(fired, timer.GetId())
		return 0
	}})
	return fired
}

func TestATimerWaitsInItsBucketUntilThatIsAboutToBegin(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	tomorrow := time.Now().Add(24 * time.Hour)
	for range 2 {
		require.NoError(t, s.Timers.Set(ctx, expiryAt("tomorrow", tomorrow)))
	}
	require.NoError(t, s.Timers.Set(ctx, expiryAt("later", tomorrow.Add(bucketSpan))))

	require.NoError(t, s.Timers.advance(ctx, tomorrow.Add(-bucketSpan)))
	require.Zero(t, count(t, s, timerSubject("expiry")))
	require.EqualValues(t, 2, count(t, s, bus.SweepSubject("*")), "a timer that is set twice counts once")

	require.NoError(t, s.Timers.advance(ctx, tomorrow))
	require.EqualValues(t, 1, count(t, s, timerSubject("expiry")))
	require.EqualValues(t, 1, count(t, s, bus.SweepSubject("*")))
}

func TestAGatewayThatLeavesAtOnceStillFiresWhatIsDue(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	yesterday := time.Now().Add(-24 * time.Hour)
	require.NoError(t, s.Timers.publish(ctx, bucketSubject(yesterday), expiryAt("in a bucket", yesterday)))
	require.NoError(t, s.Timers.Set(ctx, expiryAt("queued", yesterday)))
	require.NoError(t, s.Timers.enqueue(ctx, expiryAt("early", time.Now().Add(time.Hour))))
	notice := &workerv1.Timer{Id: "for another gateway", Task: &workerv1.Timer_Notice{Notice: &workerv1.Notice{}}}
	require.NoError(t, s.Timers.Set(ctx, notice))

	require.ElementsMatch(t, []string{"in a bucket", "queued"}, serveForAMoment(t, s))
	require.EqualValues(t, 1, count(t, s, timerSubject("notice")))
}

func TestATimerFiresAgainWhenAsked(t *testing.T) {
	s := newStore(t)
	require.NoError(t, s.Timers.Set(t.Context(), expiryAt("run", time.Now().Add(20*time.Millisecond))))
	fired := make(chan string)
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		s.Timers.Serve(t.Context(), map[string]FireFunc{"expiry": func(_ context.Context, timer *workerv1.Timer) time.Duration {
			select {
			case fired <- timer.GetId():
				return time.Millisecond
			case <-t.Context().Done():
				return 0
			}
		}})
	})
	for range 3 {
		require.Equal(t, "run", testbed.Receive(t, fired))
	}
}

func TestWhatCannotBeDecodedIsDroppedAndHoldsUpNothing(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	yesterday := time.Now().Add(-24 * time.Hour)
	subjects := []string{
		timerSubject("expiry"),
		bucketSubject(yesterday),
		bus.SweepSubject("3600000"),
		bus.QueueSubject(oldExpiries, "default"),
		bus.QueueSubject(oldNotices, "default"),
	}
	for _, subject := range subjects {
		for _, data := range []string{"\xff no protobuf", ""} {
			_, err := s.bus.JS.Publish(ctx, subject, []byte(data))
			require.NoError(t, err)
		}
	}
	require.NoError(t, s.Timers.publish(ctx, bucketSubject(yesterday), expiryAt("behind them", yesterday)))

	require.Equal(t, []string{"behind them"}, serveForAMoment(t, s))
	require.Eventually(t, func() bool { return count(t, s, ">") == 0 }, time.Minute, time.Millisecond)
}

func TestATimerOfALaterReleaseStaysInItsBucketAndHoldsUpNothing(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	tomorrow := time.Now().Add(24 * time.Hour)
	bucket := bucketSubject(tomorrow.Truncate(bucketSpan))
	data, err := proto.Marshal(&workerv1.Timer{Id: "newer", Due: timestamppb.New(tomorrow)})
	require.NoError(t, err)
	const unknownTask = 1000
	data = protowire.AppendBytes(protowire.AppendTag(data, unknownTask, protowire.BytesType), nil)
	_, err = s.bus.JS.Publish(ctx, bucket, data)
	require.NoError(t, err)
	require.NoError(t, s.Timers.Set(ctx, expiryAt("known", tomorrow)))

	require.NoError(t, s.Timers.advance(ctx, tomorrow))
	require.EqualValues(t, 1, count(t, s, timerSubject("expiry")))
	require.EqualValues(t, 1, count(t, s, bucket))
}

func TestATimerNeedsAnIDAndATask(t *testing.T) {
	timers := new(Timers)
	require.ErrorContains(t, timers.Set(t.Context(), &workerv1.Timer{Id: "id"}), "needs an id and a task")
	require.ErrorContains(t, timers.Set(t.Context(), expiryAt("", time.Now())), "needs an id and a task")
}
