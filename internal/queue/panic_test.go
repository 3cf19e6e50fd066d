package queue_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
)

func TestAPanicStopsItsJobAlone(t *testing.T) {
	d, other := newDesk(t), planJob("other", 1)
	d.await(other)
	d.publish(d.job)
	d.publish(other)
	d.serve(func(_ context.Context, work *queue.Work) (*pb.JobResult, error) {
		if work.Job().GetRunId() == "run" {
			panic("out of luck")
		}
		return summary("fine"), nil
	})
	stop := d.result().GetStop()
	require.Equal(t, pb.Cause_CAUSE_INTERNAL, stop.GetCause())
	require.Regexp(t, "the job met a bug .* out of luck", stop.GetReason())
	require.Equal(t, "fine", d.result().GetSummary())
}
