package batch

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

func submitterOf(caller access.Caller) *storev1.Submitter {
	submitter := &storev1.Submitter{
		Name:     caller.Name,
		Actor:    caller.Actor,
		Tenant:   caller.Tenant,
		Roles:    caller.Roles,
		Operator: caller.Operator,
		TokenId:  caller.TokenID,
	}
	if !caller.Expiry.IsZero() {
		submitter.ExpireTime = timestamppb.New(caller.Expiry)
	}
	return submitter
}

func callerOf(submitter *storev1.Submitter) access.Caller {
	return access.Caller{
		Name:     submitter.GetName(),
		Actor:    submitter.GetActor(),
		Tenant:   submitter.GetTenant(),
		Roles:    submitter.GetRoles(),
		Operator: submitter.GetOperator(),
	}
}

// checkSubmitter fails once the token that submitted the batch would no longer get in.
func (st Starter) checkSubmitter(ctx context.Context, s *snapshot) error {
	if s.expired(time.Now()) {
		return store.ErrConflict // the decision is out of date, and the next one waits for a later token
	}
	id := s.Submission.GetSubmitter().GetTokenId()
	if id == "" {
		return nil
	}
	stored, err := st.Tokens.Get(ctx, id)
	end := stored.GetToken().GetExpireTime()
	switch {
	case err != nil:
		return err
	case stored.GetToken() == nil:
		return status.Error(codes.Unauthenticated, "the submitter's token was revoked")
	case end != nil && !time.Now().Before(end.AsTime()):
		return status.Error(codes.Unauthenticated, "the submitter's token has expired")
	}
	return nil
}

func mayStop(caller access.Caller, submission *storev1.BatchSubmission) bool {
	return caller.Has(pb.Role_ROLE_APPROVER) || strings.EqualFold(caller.Name, submission.GetSubmitter().GetName())
}
