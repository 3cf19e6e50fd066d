package loop

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func (c commander) refresh(ctx context.Context) (err error) {
	if !c.alone {
		return c.orTask("`/greenlight refresh` takes nothing after it.")
	}
	run := c.run
	if run == nil || runs.Final(run) {
		if !c.thread.GetIsPull() {
			return refuse("No run is under way here. To refresh delivered work, comment on its pull request.")
		}
		run, err = c.ownPull(ctx)
		if err != nil {
			return err
		}
	}
	response, err := c.loop.API.RefreshRun(ctx, &pb.RefreshRunRequest{RunId: run.GetId(), AutoApprove: c.loop.AutoApprove})
	switch {
	case status.Code(err) == codes.FailedPrecondition && !runs.Final(run):
		return refuse("Only work that waits at its diff, or is delivered, can be refreshed. %s", c.standing())
	case err != nil:
		return err
	case response.GetRun().GetId() != c.run.GetId() && c.mayHaveMerged(response.GetRun()): // before a crash
	case response.GetOutcome() == pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE:
		return refuse("The work has the tip of its base branch already.")
	case response.GetOutcome() == pb.RefreshOutcome_REFRESH_OUTCOME_CONTAINED:
		return refuse("The base branch holds this work already.")
	}
	return c.adopt(ctx, response.GetRun())
}

// mayHaveMerged reports whether a run has a merge that the command's author has asked for since writing it.
func (c commander) mayHaveMerged(run *pb.Run) bool {
	return run.GetMerge().GetPerson() == c.comment.Author.Name && run.GetMerge().GetTime().AsTime().After(c.comment.Created)
}
