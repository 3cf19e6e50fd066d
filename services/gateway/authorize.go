package gateway

import (
	"context"
	"errors"
	"path"

	"buf.build/go/protovalidate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// A rule says who may make a call. The zero rule is for the operator alone.
type rule struct {
	role pb.Role
	// own lets a submitter make it too, on their own run.
	own bool
}

var rules = map[string]rule{
	pb.RunService_GetRun_FullMethodName:           {role: pb.Role_ROLE_VIEWER},
	pb.RunService_ListRuns_FullMethodName:         {role: pb.Role_ROLE_VIEWER},
	pb.RunService_WatchRun_FullMethodName:         {role: pb.Role_ROLE_VIEWER},
	pb.RunService_DownloadArtifact_FullMethodName: {role: pb.Role_ROLE_VIEWER},
	pb.RunService_GetEvidenceKey_FullMethodName:   {role: pb.Role_ROLE_VIEWER},
	pb.RunService_ForkRun_FullMethodName:          {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_UploadSource_FullMethodName:     {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_CreateRun_FullMethodName:        {role: pb.Role_ROLE_SUBMITTER},
	pb.RunService_Approve_FullMethodName:          {role: pb.Role_ROLE_APPROVER},
	pb.RunService_Revise_FullMethodName:           {role: pb.Role_ROLE_APPROVER},
	pb.RunService_Reject_FullMethodName:           {role: pb.Role_ROLE_APPROVER},
	pb.RunService_CancelRun_FullMethodName:        {role: pb.Role_ROLE_APPROVER, own: true},
	pb.RunService_ContinueRun_FullMethodName:      {role: pb.Role_ROLE_APPROVER, own: true},
	pb.AdminService_CreateToken_FullMethodName:    {role: pb.Role_ROLE_ADMIN},
	pb.AdminService_ListTokens_FullMethodName:     {role: pb.Role_ROLE_ADMIN},
	pb.AdminService_RevokeToken_FullMethodName:    {role: pb.Role_ROLE_ADMIN},
}

type callerKey struct{}

func callerOf(ctx context.Context) access.Caller {
	caller, _ := ctx.Value(callerKey{}).(access.Caller)
	return caller
}

// authorize settles all that needs no request: who calls, whether they may, and whether they call too often.
func (g *Gateway) authorize(ctx context.Context, method string) (context.Context, error) {
	caller, err := g.auth.Identify(ctx)
	ctx = context.WithValue(ctx, callerKey{}, caller)
	if err != nil {
		return ctx, err
	}
	needed := rules[method]
	mayOnOwnRun := needed.own && caller.Has(pb.Role_ROLE_SUBMITTER)
	switch {
	case needed.role == pb.Role_ROLE_UNSPECIFIED && !caller.Operator:
		return ctx, refuse(pb.ErrorReason_ERROR_REASON_ROLE, "%s is for the operator alone", path.Base(method)).Err()
	case !caller.Has(needed.role) && !mayOnOwnRun:
		return ctx, lacksRole(caller, method)
	case !caller.Operator && method != pb.AdminService_RevokeToken_FullMethodName: // a token that floods can still be ended
		return ctx, g.checkRate(caller.Tenant)
	}
	return ctx, nil
}

func lacksRole(caller access.Caller, method string) error {
	return refuse(pb.ErrorReason_ERROR_REASON_ROLE, "%s needs the role %s, which %s lacks",
		path.Base(method), access.RoleName(rules[method].role), caller.Actor).Err()
}

// checkRequest holds a request to its fields' rules and, if it names a run, to whose that is.
func (g *Gateway) checkRequest(ctx context.Context, method string, request any) error {
	message, _ := request.(proto.Message)
	err := protovalidate.Validate(message)
	if broken, isBroken := errors.AsType[*protovalidate.ValidationError](err); isBroken {
		refusal, _ := status.New(codes.InvalidArgument, broken.Error()).WithDetails(broken.ToProto())
		return refusal.Err()
	}
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	named, namesRun := request.(interface{ GetRunId() string })
	caller := callerOf(ctx)
	needsAnotherPerson := g.NoSelfApproval && method == pb.RunService_Approve_FullMethodName
	if !namesRun || (caller.Operator && !needsAnotherPerson) {
		return nil
	}
	record, _, err := g.Bus.Record(ctx, named.GetRunId())
	run := record.GetRun()
	switch {
	case err != nil:
		return err
	case !caller.Sees(run.GetTenant()):
		return bus.ErrNotFound
	case !caller.Has(rules[method].role) && !caller.Submitted(run):
		return lacksRole(caller, method)
	case needsAnotherPerson && caller.Submitted(run):
		return refuse(pb.ErrorReason_ERROR_REASON_OWN_RUN, "on this server nobody approves their own run; ask another approver").Err()
	}
	return nil
}
