package machine

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// maxFeedback is how many rounds of feedback one plan takes. They are all in each state of the run.
	maxFeedback = 20
	// maxReviewerFeedback is how many of them may be the reviewer's, which costs no plan and so needs a limit of its own.
	maxReviewerFeedback = 2
)

// checkKeepPlan says why a person's feedback cannot go straight to the executor, if it cannot.
func (t *transition) checkKeepPlan() error {
	plan := runs.Plan(t.Run)
	switch {
	case t.Run.GetApproval().GetGate() != pb.Gate_GATE_DIFF:
		return t.refuse("only feedback on a diff can keep the plan")
	case !runs.InForce(plan):
		return t.refuse("the run has no approved plan to keep")
	case len(plan.GetFeedback()) >= maxFeedback:
		return t.refuse(fmt.Sprintf("the plan has had %d rounds of feedback, so more needs a new one", maxFeedback))
	}
	return nil
}

// fitsPlan reports whether a review that sends the work back can go straight to the executor.
func (t *transition) fitsPlan(review *pb.Review) bool {
	plan := runs.Plan(t.Run)
	rounds := 0
	for _, feedback := range plan.GetFeedback() {
		if feedback.GetFromReviewer() {
			rounds++
		}
	}
	return review.GetFitsPlan() && runs.InForce(plan) && rounds < maxReviewerFeedback && len(plan.GetFeedback()) < maxFeedback
}

// sendToExecutor has the executor act on feedback, in the conversation in which it finished the plan.
// If there is none, it starts another, whose opening holds the feedback.
func (t *transition) sendToExecutor(feedback *pb.Feedback) {
	plan := runs.Plan(t.Run)
	plan.Feedback = append(plan.Feedback, feedback)
	plan.Setback = ""
	if len(t.GetConversation()) == 0 {
		t.Inherited = nil // what a fork took over is the start of a conversation that is lost
	}

	note := []string{"The user read the diff, and says:", feedback.GetText()}
	if feedback.GetFromReviewer() {
		note[0] = "The checks have run, and a reviewer sent the work back. It found:"
	}
	if t.isGiven() {
		note = append(note, "The files have been changed since you finished, by hand or by a merge. Read them again before you edit.")
	}
	note = append(note, "The plan's steps are finished. Act on this within the plan's paths, then call finish_step once. "+
		"If it needs other paths, use request_paths; if it needs another approach, finish with replan.")
	t.resume(&pb.Job{Kind: pb.JobKind_JOB_KIND_EXECUTE, Resumes: t.GetConversation()}, strings.Join(note, "\n\n"))
}

// noteFinished keeps what later feedback needs of an execution that has reached its end.
func (t *transition) noteFinished(execution *pb.Execution) {
	if t.isGiven() || execution.GetInterruption() != nil {
		return
	}
	t.Conversation = execution.GetConversation()
	if rounds := runs.Plan(t.Run).GetFeedback(); len(rounds) > 0 {
		rounds[len(rounds)-1].Result = execution.GetFeedbackResult()
	}
}
