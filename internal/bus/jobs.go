package bus

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Oldest returns the first message of each subject of the jobs' stream that matches filter.
func (b *Bus) Oldest(ctx context.Context, filter string) (all []Message, err error) {
	subjects, err := b.Subjects(ctx, b.Jobs, filter)
	for _, subject := range subjects {
		first, err := next(ctx, b.Jobs, subject, 0)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, first)
	}
	return all, err
}

// Drop removes a message of the jobs' stream, unless another process has.
func (b *Bus) Drop(ctx context.Context, sequence uint64) error {
	err := b.Jobs.DeleteMsg(ctx, sequence)
	if err != nil && isGone(ctx, b.Jobs, sequence) {
		return nil
	}
	return err
}

// DecodeJob reads a message from a queue of jobs.
func DecodeJob(data []byte) (*pb.Job, error) {
	job := new(pb.Job)
	if err := proto.Unmarshal(data, job); err != nil {
		return nil, err
	}
	upgradeQueuedJob(job)
	return job, nil
}
