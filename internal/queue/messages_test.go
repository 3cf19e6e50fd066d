package queue_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestAMessageReachesAWorkerThatWritesWithoutPause(t *testing.T) {
	d := newDesk(t)
	started := make(chan struct{})
	d.publish(d.job)
	d.serve(func(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
		close(started) // a second try at the job would panic here
		for len(work.Messages()) == 0 {
			if err := work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_Note{Note: &pb.Note{Text: "busy"}}}); err != nil {
				return nil, err
			}
		}
		return summary(work.Messages()[0].GetText()), nil
	})
	testbed.Receive(t, started)
	require.NoError(t, journal.Tell(t.Context(), d.bus, d.job, []*pb.UserMessage{{Number: 1, Text: "enough"}}))
	require.Equal(t, "enough", d.result().GetSummary())
}
