package machine

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Create starts a run whose spec is complete, but perhaps for its model.
type Create struct {
	Run         *pb.Run
	RequestHash []byte
	// Retention is how long the run is kept after its end. Zero is for ever.
	Retention time.Duration
	// CostUnasked means that the limit on cost is the default, which a fork does not take over.
	CostUnasked bool
	// ModelPending means that the run must first have a job list the models.
	ModelPending bool
	// Work is the ChangeSet that a verification judges.
	Work *pb.Blob
}

func (in Create) fill(t *transition) {
	t.Run, t.RequestHash, t.Retention = proto.CloneOf(in.Run), in.RequestHash, durationpb.New(in.Retention)
	t.Run.CreateTime = t.now
	t.setFirstLimits(in.CostUnasked)
}

func (in Create) apply(t *transition) error {
	in.fill(t)
	if runs.VerifiesOnly(t.Run.GetSpec()) {
		t.adopt(Work{Changes: in.Work, Maker: pb.Maker_MAKER_PERSON, Author: t.Run.GetSubmitter()})
	}
	in.startFirstJob(t)
	return nil
}

func (in Create) startFirstJob(t *transition) {
	if in.ModelPending {
		t.start(pb.JobKind_JOB_KIND_CHOOSE)
	} else {
		t.begin()
	}
}

// begin queues the first job of a run that has its models.
func (t *transition) begin() {
	if runs.HasSandbox(t.Run.GetSpec()) {
		t.start(pb.JobKind_JOB_KIND_PREPARE)
	} else {
		t.prepared()
	}
}

func (t *transition) setFirstLimits(costUnasked bool) {
	t.FirstLimits = proto.CloneOf(t.Run.GetSpec().GetLimits())
	if costUnasked {
		t.FirstLimits.MaxCost = 0
	}
}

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
	if findJob(runs.Jobs(t.Record), in.Job) == nil || job.GetKind() != pb.JobKind_JOB_KIND_CHOOSE {
		return in.Finished.apply(t)
	}
	t.spend(job, in.Result.GetUsage())
	t.Run.StoredBytes += in.StoredBytes
	t.Run.Spec = proto.CloneOf(in.Spec)
	t.setFirstLimits(in.CostUnasked)
	t.begin()
	return nil
}
