package runs

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// DecisionOn is the answer that an approval got, or nil.
func DecisionOn(run *pb.Run, approvalID string) *pb.Decision {
	for _, decision := range slices.Backward(run.GetDecisions()) {
		if decision.GetApprovalId() == approvalID {
			return decision
		}
	}
	return nil
}

// AutoApprover is the actor of the decisions that no person took.
const AutoApprover = "auto-approve"
