package machine

import (
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Chosen is the result of a job that listed the models, with what the gateway has made of the list.
type Chosen struct {
	Finished
	// Spec is the run's, with its model, and the prices and limits that follow from that.
	Spec *pb.RunSpec
	// CostUnasked is as in Create.
	CostUnasked bool
}

func (in Chosen) apply(t *transition) error {
	job := t.GetJob()
	if find(runs.Jobs(t.Record), in.Job) == nil || job.GetKind() != pb.JobKind_JOB_KIND_CHOOSE {
		return in.Finished.apply(t)
	}
	t.spend(job, in.Result.GetUsage())
	t.Run.StoredBytes += in.StoredBytes
	t.Run.Spec = proto.CloneOf(in.Spec)
	t.setFirstLimits(in.CostUnasked)
	t.begin()
	return nil
}
