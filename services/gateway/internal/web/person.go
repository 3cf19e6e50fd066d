package web

import (
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/api"
)

// A person is who is signed in, as the API knows them.
type person struct{ *pb.WhoAmIResponse }

func (p person) may(method string, run *pb.Run) bool {
	caller := access.Caller{Name: p.GetName(), Roles: p.GetRoles(), Operator: p.GetOperator()}
	return api.Rights{Caller: caller, NoSelfApproval: p.GetNoSelfApproval()}.Allow(method, run.GetSubmitter())
}

// MayStart reports whether they may start a run.
func (p person) MayStart() bool { return p.may(pb.RunService_CreateRun_FullMethodName, nil) }

// Roles names what they are, for the page's header.
func (p person) Roles() string {
	var names []string
	for _, role := range p.GetRoles() {
		names = append(names, access.RoleName(role))
	}
	return strings.Join(names, ", ")
}
