package machine

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// FromSubmitter is an input by which someone who may not approve steers the work. Auto-approval is an approver's yes in
// advance to the task as they gave it, so it ends here: every later gate waits for a person, and no draft goes out before it.
type FromSubmitter struct{ Input }

func (in FromSubmitter) apply(t *transition) error {
	t.Run.Spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_NONE
	if publish := t.Run.GetSpec().GetPublish(); publish != nil {
		publish.Draft = false
	}
	return in.Input.apply(t)
}
