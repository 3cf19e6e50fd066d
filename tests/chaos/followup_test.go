package chaos

import (
	"context"
	"fmt"
	"regexp"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// followedUp does the work of a run that went once again, on that run's branch.
const followedUp course = "followup"

// A follow-up's prompts hold its parent's task too, so the model looks for this name first.
var followUpName = regexp.MustCompile(`task-\d+-followup`)

// followUp starts a run on a delivered one's branch. The gateway fetches that if it was pushed, and otherwise rebuilds it.
func (u *user) followUp(n int, delivered *pb.Run) (*user, error) {
	next := u.newUser(n, followedUp, u.push)
	next.parent = delivered
	request := &pb.FollowUpRunRequest{RunId: u.id, Task: next.task, IdempotencyKey: next.task}
	return next, u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) error {
		response, err := api.FollowUpRun(ctx, request)
		next.id = response.GetRun().GetId()
		return err
	})
}

// useFollowUp takes a follow-up through the storm, if its parent has delivered.
func (s *storm) useFollowUp(n int, u *user, parent *pb.Run, undisturbed outcome, total *tally) {
	if parent.GetState() != pb.RunState_RUN_STATE_SUCCEEDED {
		return
	}
	next, err := u.followUp(n, parent)
	if err != nil {
		s.Errorf("follow up %s: %v", u.task, err)
		return
	}
	total.followUps.Add(1)
	s.finish(next, undisturbed, total)
}

// checkFollowUp holds a follow-up to one commit on top of its parent's.
func (u *user) checkFollowUp(run *pb.Run) error {
	if u.parent == nil {
		return nil
	}
	before := u.parent.GetDelivery().GetCommit()
	if run.GetSource().GetBase() != before || run.GetSpec().GetBranch() != u.parent.GetBranch() {
		return fmt.Errorf("it builds on %s of %s, not on its parent's %s", run.GetSource().GetBase(), run.GetSpec().GetBranch(), before)
	}
	if !run.GetDelivery().GetPushed() {
		return nil
	}
	added := u.origin.Git("rev-list", before+".."+run.GetBranch())
	if added != run.GetDelivery().GetCommit() {
		return fmt.Errorf("it added %q to the remote's branch, and delivered %s", added, run.GetDelivery().GetCommit())
	}
	return nil
}
