package api

import (
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Rights foretells from the rules what the Guard would say, so that a person is offered only what they may do. It enforces nothing.
type Rights struct {
	Caller         access.Caller
	NoSelfApproval bool
}

// Allow reports whether the caller may make a call, given by its full name, on a run of some submitter.
func (r Rights) Allow(method, submitter string) bool {
	needed := rules[method]
	own := strings.EqualFold(r.Caller.Name, submitter)
	if own && needed.approves && r.NoSelfApproval {
		return false
	}
	if needed.role == pb.Role_ROLE_UNSPECIFIED {
		return r.Caller.Operator
	}
	return r.Caller.Has(needed.role) || own && needed.orOwnRun && r.Caller.Has(pb.Role_ROLE_SUBMITTER)
}

// awaited reports whether the caller can let a waiting run go on.
func (r Rights) awaited(state pb.RunState, submitter string) bool {
	if state == pb.RunState_RUN_STATE_NEEDS_ATTENTION {
		return r.Allow(pb.RunService_ContinueRun_FullMethodName, submitter)
	}
	return slices.Contains(runs.GateStates, state) && r.Allow(pb.RunService_Approve_FullMethodName, submitter)
}
