package delivery

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
)

// Deliver does the job of that name: it commits the approved tree. The commit is the same however often it is tried.
func (c Committer) Deliver(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run := work.Run()
	delivery := new(pb.Delivery)
	err := c.withTree(ctx, run, work.Record.GetChanges(), func(repo repository, treeID string) error {
		if err := checkResolved(ctx, repo, run, treeID); err != nil {
			return err
		}
		return c.withParents(ctx, repo, run, func(parents []string) (err error) {
			delivery.Commit, err = c.commitApproved(ctx, repo, run, treeID, parents)
			if err != nil {
				return err
			}
			delivery.Bundle, err = c.storeBundle(ctx, repo, run, delivery.GetCommit())
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return &pb.JobResult{Value: &pb.JobResult_Delivery{Delivery: delivery}}, nil
}

// commitApproved commits a tree if it is the one that the run's last decision approved.
func (c Committer) commitApproved(ctx context.Context, repo repository, run *pb.Run, treeID string, parents []string) (string, error) {
	decisions := run.GetDecisions()
	approval := decisions[len(decisions)-1]
	if approval.GetAnswer() != pb.Answer_ANSWER_APPROVE || approval.GetDigest() != treeID {
		return "", queue.Stop(pb.Cause_CAUSE_INTERNAL, "the work gives tree %s, which is not the one that was approved", treeID)
	}
	return c.Identity.commit(ctx, repo.Repo, newCommit{
		tree:    treeID,
		parents: parents,
		message: report.CommitMessage(run, approval),
		author:  run.GetSpec().GetAuthor(),
		time:    approval.GetTime().AsTime(),
	})
}
