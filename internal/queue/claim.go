package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/runs"
)

var errNotTaken = errors.New("the job is for another worker")

// claim returns the work, or nil if the message asks for nothing.
func (p Pool) claim(ctx context.Context, job *pb.Job, message Delivery) (*Work, error) {
	record, _, err := p.Bus.Record(ctx, job.GetRunId())
	if errors.Is(err, bus.ErrNotFound) && time.Since(message.Time) > StaleTime {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := checkFresh(record, job); err != nil {
		return nil, err
	}
	record = runs.ForJob(record, job.GetId())
	if record == nil {
		return nil, nil
	}
	if p.Takes != nil && !p.Takes(record.GetRun()) {
		return nil, errNotTaken
	}
	j, err := journal.Read(ctx, p.Bus, record.GetJob())
	if err != nil || j.Closed() {
		return nil, err
	}
	copied, err := p.isCopy(ctx, j, job, message)
	if copied || err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	claim := &pb.Claim{Worker: fmt.Sprintf("%s/%d", host, os.Getpid()), QueueSequence: message.Sequence}
	if err := j.Append(ctx, &pb.Entry{Body: &pb.Entry_Claim{Claim: claim}}); err != nil {
		return nil, err
	}
	return &Work{Record: record, Journal: j, Bus: p.Bus, slots: p.slots}, nil
}

// StaleTime is longer than a NATS leader that has been replaced goes on answering.
const StaleTime = 15 * time.Second

// checkFresh refuses a record from before one of its run's jobs. Only such a
// leader gives one, and to take it for the truth would drop the job.
func checkFresh(record *pb.Record, job *pb.Job) error {
	if job.GetNumber() > record.GetJobs() {
		return fmt.Errorf("NATS gave a state from before job %s", job.GetId())
	}
	return nil
}

// isCopy reports whether the job is claimed through another message, which stays queued until the job is done.
func (p Pool) isCopy(ctx context.Context, j *journal.Journal, job *pb.Job, message Delivery) (bool, error) {
	var claimed uint64
	for _, entry := range j.Entries() {
		claimed = cmp.Or(entry.GetClaim().GetQueueSequence(), claimed)
	}
	if claimed == 0 || claimed == message.Sequence {
		return false, nil
	}
	other, err := p.Bus.Jobs.GetMsg(ctx, claimed)
	if errors.Is(err, bus.ErrNotFound) { // as after a restore
		return false, nil
	}
	if err != nil {
		return false, err
	}
	held, err := bus.DecodeJob(other.Data)
	return err == nil && sameJob(held, job), nil
}

// sameJob compares two queued jobs. Their bytes can differ, as one may be in an earlier format.
func sameJob(a, b *pb.Job) bool {
	sameRun := a.GetRunId() == b.GetRunId() && proto.Equal(a.GetRunCreateTime(), b.GetRunCreateTime())
	return sameRun && a.GetId() == b.GetId()
}
