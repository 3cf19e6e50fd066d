package api

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

func TestAPanicFailsItsCallAlone(t *testing.T) {
	g := Guard{Callers: access.Authenticator{}, Log: slog.New(slog.DiscardHandler)}
	overSocket := peer.NewContext(t.Context(), &peer.Peer{LocalAddr: &net.UnixAddr{Net: "unix"}})
	method := &grpc.UnaryServerInfo{FullMethod: pb.RunService_ListRuns_FullMethodName}
	_, err := g.interceptCall(overSocket, &pb.ListRunsRequest{}, method, func(context.Context, any) (any, error) { panic("out of luck") })
	require.Equal(t, codes.Internal, status.Code(err))
	require.ErrorContains(t, err, "met a bug")
}

// A scene is one caller, and one run that ann of the tenant red has submitted.
type scene struct {
	caller   access.Caller
	overRate bool
}

func (s scene) Identify(context.Context) (access.Caller, error) { return s.caller, nil }

func (s scene) CheckRate(string) error {
	if s.overRate {
		return refusal.TooFast(time.Second, "slow down")
	}
	return nil
}

func (scene) Load(context.Context, string) (*pb.Record, uint64, error) {
	return &pb.Record{Run: &pb.Run{Tenant: "red", Submitter: "ann"}}, 1, nil
}

func TestWhoMayMakeACall(t *testing.T) {
	as := func(name, tenant string, role pb.Role) scene {
		return scene{caller: access.Caller{Name: name, Tenant: tenant, Roles: []pb.Role{role}}}
	}
	admin := as("bob", "red", pb.Role_ROLE_ADMIN)
	flooding := scene{caller: admin.caller, overRate: true}
	const approve, cancel = pb.RunService_Approve_FullMethodName, pb.RunService_CancelRun_FullMethodName
	for name, c := range map[string]struct {
		scene  scene
		method string
		want   codes.Code
	}{
		"an approver approves":         {as("bob", "red", pb.Role_ROLE_APPROVER), approve, codes.OK},
		"not their own run":            {as("ann", "red", pb.Role_ROLE_APPROVER), approve, codes.PermissionDenied},
		"nor another tenant's":         {as("bob", "blue", pb.Role_ROLE_APPROVER), approve, codes.NotFound},
		"a submitter cancels":          {as("ann", "red", pb.Role_ROLE_SUBMITTER), cancel, codes.OK},
		"only their own run":           {as("bob", "red", pb.Role_ROLE_SUBMITTER), cancel, codes.PermissionDenied},
		"a viewer changes nothing":     {as("ann", "red", pb.Role_ROLE_VIEWER), cancel, codes.PermissionDenied},
		"a call with no rule":          {admin, "/greenlight.v1.RunService/New", codes.PermissionDenied},
		"is for the operator":          {scene{caller: access.Caller{Operator: true}}, "/greenlight.v1.RunService/New", codes.OK},
		"a flood is refused":           {flooding, cancel, codes.ResourceExhausted},
		"but its token can be revoked": {flooding, pb.AdminService_RevokeToken_FullMethodName, codes.OK},
	} {
		guard := Guard{Callers: c.scene, Rates: c.scene, Runs: c.scene, NoSelfApproval: true, Log: slog.New(slog.DiscardHandler)}
		request := &pb.GetRunRequest{RunId: "aaaaaaaaaaaa"}
		_, err := guard.interceptCall(t.Context(), request, &grpc.UnaryServerInfo{FullMethod: c.method},
			func(context.Context, any) (any, error) { return nil, nil })
		assert.Equal(t, c.want, status.Code(err), name)
	}
}
