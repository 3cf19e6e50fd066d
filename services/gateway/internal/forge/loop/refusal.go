package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

// A refusalError is the reply, in Markdown, to what cannot be done. Trying again would change nothing.
type refusalError string

func (e refusalError) Error() string { return string(e) }

func refuse(format string, args ...any) error { return refusalError(fmt.Sprintf(format, args...)) }

// answerRefusal turns a refusal, the loop's or the API's, into a reply that begins with lead. It returns an error that may pass.
func (s *session) answerRefusal(ctx context.Context, thread *storev1.Thread, key, lead string, err error) error {
	if refused, is := errors.AsType[refusalError](err); is {
		reply(thread, key, lead+refused.Error())
		return nil
	}
	if !isFinal(err) {
		return err
	}
	// The API also refuses a run whose git host is down.
	if err := s.loop.Remotes.Reach(ctx, s.URL); err != nil {
		return err
	}
	if _, err := s.forge.Repository(ctx); err != nil {
		return err
	}
	reply(thread, key, report.ThreadQuote(lead+"Nothing was done:", status.Convert(err).Message()))
	return nil
}

func isFinal(err error) bool {
	isTooFast := hasReason(err, pb.ErrorReason_ERROR_REASON_REQUEST_RATE)
	final := []codes.Code{
		codes.InvalidArgument, codes.FailedPrecondition, codes.PermissionDenied, codes.NotFound, codes.AlreadyExists, codes.ResourceExhausted,
	}
	return slices.Contains(final, status.Code(err)) && !isTooFast
}

// maxTries is how often something that nobody has asked for is tried.
const maxTries = 3

// asTransient turns a refusal of such work into an error that is tried again: always if the tenant has
// no room, and otherwise up to maxTries, since a clone that broke off is refused too.
func (s *session) asTransient(key string, err error) error {
	if hasReason(err, pb.ErrorReason_ERROR_REASON_ACTIVE_RUNS) || isFinal(err) && s.mayTryAgain(key) {
		return errors.New(status.Convert(err).Message())
	}
	return err
}

func (s *session) mayTryAgain(key string) bool {
	s.failures[key]++
	return s.failures[key] < maxTries
}

func hasReason(err error, reason pb.ErrorReason) bool {
	return slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		info, _ := detail.(*errdetails.ErrorInfo)
		return info.GetReason() == reason.String()
	})
}
