package api

import (
	"context"
	"errors"
	"log/slog"

	"buf.build/go/protovalidate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A Guard stands before every handler. It says who calls, and whether they may.
type Guard struct {
	Callers interface {
		Identify(context.Context) (access.Caller, error)
	}
	Rates interface{ CheckRate(tenant string) error }
	Runs  RunLoader
	// NoSelfApproval keeps everyone from approving their own run.
	NoSelfApproval bool
	Log            *slog.Logger
}

// authorize settles all that needs no request: who calls, whether they may, and whether they call too often.
func (g Guard) authorize(ctx context.Context, method string) (access.Caller, error) {
	needed := rules[method]
	if needed.signsIn && access.FromPage(ctx) {
		return access.Caller{}, nil
	}
	caller, err := g.Callers.Identify(ctx)
	if err != nil || caller.Operator {
		return caller, err
	}
	mayOnOwnRun := needed.orOwnRun && caller.Has(pb.Role_ROLE_SUBMITTER)
	switch {
	case needed.role == pb.Role_ROLE_UNSPECIFIED:
		return caller, operatorOnly(method)
	case !caller.Has(needed.role) && !mayOnOwnRun && !needed.anyone:
		return caller, lacksRole(caller, method)
	case needed.unmetered:
		return caller, nil
	}
	return caller, g.Rates.CheckRate(caller.Tenant)
}

// checkRequest holds a request to its fields' rules and, if it names a run, to whose that is.
func (g Guard) checkRequest(ctx context.Context, method string, request any) error {
	message, _ := request.(proto.Message)
	if err := validate(message); err != nil {
		return err
	}
	named, namesRun := request.(interface{ GetRunId() string })
	if !namesRun {
		return nil
	}
	return g.checkRun(ctx, method, named.GetRunId())
}

func validate(request proto.Message) error {
	err := protovalidate.Validate(request)
	if err == nil {
		return nil
	}
	violations, isViolation := errors.AsType[*protovalidate.ValidationError](err)
	if !isViolation {
		return status.Error(codes.Internal, err.Error())
	}
	refused, _ := status.New(codes.InvalidArgument, violations.Error()).WithDetails(violations.ToProto())
	return refused.Err()
}

func (g Guard) checkRun(ctx context.Context, method, id string) error {
	caller, needed := access.CallerOf(ctx), rules[method]
	needsAnotherPerson := g.NoSelfApproval && needed.approves
	if caller.Operator && !needsAnotherPerson {
		return nil
	}
	record, _, err := g.Runs.Load(ctx, id)
	if err != nil {
		return err
	}
	run := record.GetRun()
	switch {
	case !caller.Sees(run.GetTenant()):
		return store.ErrNotFound
	case !caller.Has(needed.role) && !caller.Submitted(run):
		return lacksRole(caller, method)
	case needsAnotherPerson && caller.Submitted(run):
		return ownRun(id)
	}
	return nil
}
