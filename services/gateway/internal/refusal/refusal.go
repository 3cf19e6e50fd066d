// Package refusal makes the errors with which the gateway turns a caller down. Each carries its gRPC code.
package refusal

import (
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Invalid says that a request is wrong in itself.
func Invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

// Invalidf is Invalid with a text of its own.
func Invalidf(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// Precondition says that a run is not in a state for the request.
func Precondition(format string, args ...any) error {
	return status.Errorf(codes.FailedPrecondition, format, args...)
}

// Forbidden says that the operator's policy does not allow a request. The text should name the operator's flag.
func Forbidden(format string, args ...any) error {
	const advice = ". Ask for what is allowed, or have the operator change that flag of `greenlight serve`."
	return New(pb.ErrorReason_ERROR_REASON_POLICY, format+advice, args...)
}

// New makes an error whose reason a program can read.
func New(reason pb.ErrorReason, format string, args ...any) error {
	return withReason(reason, format, args...).Err()
}

// TooFast says that a caller is over its rate of calls, and how long to wait.
func TooFast(wait time.Duration, format string, args ...any) error {
	refused := withReason(pb.ErrorReason_ERROR_REASON_REQUEST_RATE, format, args...)
	refused, _ = refused.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)})
	return refused.Err()
}

// ReasonOf gives the reason that New put into an error's status, if any.
func ReasonOf(refused *status.Status) pb.ErrorReason {
	for _, detail := range refused.Details() {
		if info, isInfo := detail.(*errdetails.ErrorInfo); isInfo {
			return pb.ErrorReason(pb.ErrorReason_value[info.GetReason()])
		}
	}
	return pb.ErrorReason_ERROR_REASON_UNSPECIFIED
}

func withReason(reason pb.ErrorReason, format string, args ...any) *status.Status {
	info := &errdetails.ErrorInfo{Domain: "greenlight", Reason: reason.String()}
	refused, _ := status.Newf(codeOf(reason), format, args...).WithDetails(info) // it fails only for the code OK
	return refused
}

func codeOf(reason pb.ErrorReason) codes.Code {
	switch reason {
	case pb.ErrorReason_ERROR_REASON_ROLE, pb.ErrorReason_ERROR_REASON_OWN_RUN, pb.ErrorReason_ERROR_REASON_POLICY:
		return codes.PermissionDenied
	default:
		return codes.ResourceExhausted
	}
}
