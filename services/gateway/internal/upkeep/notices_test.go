package upkeep

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

// oneRun is a store of one run, whose approval cannot be read.
type oneRun struct{ run *pb.Run }

func (o oneRun) LoadAt(context.Context, string, uint64) (*pb.Record, error) {
	return &pb.Record{Run: o.run}, nil
}

func (oneRun) Present(context.Context, *pb.Run) error { return io.ErrUnexpectedEOF }

func TestANoticeIsTriedLessOftenAndGivenUpAfterADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		stored := oneRun{&pb.Run{UpdateTime: timestamppb.New(start)}}
		notices := Notices{Runs: stored, Presenter: stored}
		var waits []time.Duration
		for {
			again := outcomeOf(notices.Fire(t.Context(), &workerv1.Timer{})).again
			if again == 0 {
				break
			}
			waits = append(waits, again)
			time.Sleep(again)
		}
		require.Equal(t, []time.Duration{time.Second, time.Second, 2 * time.Second, 4 * time.Second}, waits[:4])
		require.Equal(t, time.Hour, slices.Max(waits))
		require.Equal(t, 24*time.Hour, time.Since(start).Truncate(time.Hour))
	})
}

func TestANoticeLeavesOutTheValuesOfVariables(t *testing.T) {
	run := &pb.Run{Spec: &pb.RunSpec{Environment: &pb.Environment{Env: map[string]string{"PASSWORD": "hunter2"}}}}
	body, err := Webhook{}.body(run)
	require.NoError(t, err)
	require.Contains(t, string(body), `"PASSWORD":""`)
	require.Equal(t, "hunter2", run.GetSpec().GetEnvironment().GetEnv()["PASSWORD"])
}
