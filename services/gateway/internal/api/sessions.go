package api

import (
	"context"
	"log/slog"

	"google.golang.org/protobuf/types/known/timestamppb"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

// Sessions handles the calls that let a browser in and out.
type Sessions struct {
	Callers access.Authenticator
	Rates   interface{ CheckRate(tenant string) error }
	Pages   *Pages
	Log     *slog.Logger
}

// CreateLink implements SessionService.
func (s Sessions) CreateLink(ctx context.Context, request *sessionv1.CreateLinkRequest) (*sessionv1.CreateLinkResponse, error) {
	caller := access.CallerOf(ctx)
	page := s.Pages.urlFor(caller)
	switch {
	case page == "":
		return nil, refusal.Precondition("the server has no review page; its operator can start it with `greenlight serve --http ADDRESS`")
	case caller.SessionID != "": // or a session could go on for ever
		return nil, refusal.Precondition("a session makes no link; `greenlight open` does")
	}
	ticket, err := s.Callers.CreateLink(ctx, caller)
	if err != nil {
		return nil, err
	}
	link := page + links.OneTime(ticket.Secret, request.GetLandingRun())
	return &sessionv1.CreateLinkResponse{Url: link, ExpireTime: timestamppb.New(ticket.Expiry)}, nil
}

// SignIn implements SessionService.
func (s Sessions) SignIn(ctx context.Context, request *sessionv1.SignInRequest) (*sessionv1.SignInResponse, error) {
	person, ticket, err := s.start(ctx, request)
	if err != nil {
		return nil, err
	}
	s.Log.Info("signed in", "who", person.Actor, "tenant", person.Tenant)
	return &sessionv1.SignInResponse{Secret: ticket.Secret, ExpireTime: timestamppb.New(ticket.Expiry)}, nil
}

func (s Sessions) start(ctx context.Context, request *sessionv1.SignInRequest) (person access.Caller, ticket access.Ticket, err error) {
	switch proof := request.GetProof().(type) {
	case *sessionv1.SignInRequest_LinkCode: // its maker was held to their role and rate
		return s.Callers.UseLink(ctx, proof.LinkCode, request.GetBinding())
	case *sessionv1.SignInRequest_IdToken:
		person, err = s.Callers.Issuer.VerifyIDToken(ctx, proof.IdToken.GetToken(), proof.IdToken.GetNonce())
	default:
		person, err = s.Callers.VerifyToken(ctx, request.GetToken())
	}
	if err == nil {
		err = s.admit(person)
	}
	if err != nil {
		return person, ticket, err
	}
	ticket, err = s.Callers.StartSession(ctx, person, request.GetBinding())
	return person, ticket, err
}

// admit does for someone who signs in what the guard does for a caller.
func (s Sessions) admit(person access.Caller) error {
	switch {
	case person.Operator:
		return nil
	case !person.Has(pb.Role_ROLE_VIEWER):
		return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, "%s has no role here. %s", person.Actor, whyNoRole(person))
	}
	return s.Rates.CheckRate(person.Tenant)
}

// whyNoRole is for an OIDC user, as any other credential is made with a role.
func whyNoRole(person access.Caller) string {
	if len(person.Groups) == 0 {
		return "Their token lists no group. Ask whoever runs the identity provider for one, " +
			"or the operator to check `--oidc-roles-claim` and `--oidc-scope`."
	}
	return "None of their groups has one: " + prose.Some(person.Groups) + ". The operator gives a group a role with `--oidc-role`."
}

// CheckSession implements SessionService. The guard has done the work.
func (Sessions) CheckSession(context.Context, *sessionv1.CheckSessionRequest) (*sessionv1.CheckSessionResponse, error) {
	return new(sessionv1.CheckSessionResponse), nil
}

// SignOut implements SessionService.
func (s Sessions) SignOut(ctx context.Context, _ *sessionv1.SignOutRequest) (*sessionv1.SignOutResponse, error) {
	caller := access.CallerOf(ctx)
	if err := s.Callers.EndSession(ctx, caller); err != nil {
		return nil, err
	}
	s.Log.Info("signed out", "who", caller.Actor, "tenant", caller.Tenant)
	return new(sessionv1.SignOutResponse), nil
}
