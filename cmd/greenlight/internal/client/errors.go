package client

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// statusPrefix is what gRPC puts before a gateway's words, where they are part of a longer error.
var statusPrefix = regexp.MustCompile(`rpc error: code = \w+ desc = `)

// Message is an error as a person should read it.
func Message(err error) string {
	return statusPrefix.ReplaceAllString(status.Convert(err).Message(), "")
}

// IsTransient reports whether the gateway is away, or has said to try again.
func IsTransient(err error) bool {
	return status.Code(err) == codes.Unavailable || slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		_, isRetry := detail.(*errdetails.RetryInfo)
		return isRetry
	})
}

// WithRetries repeats a call that streams, as the connection does for the others.
func WithRetries(ctx context.Context, call func() error) error {
	attempt := func() (struct{}, error) {
		err := call()
		if err != nil && !IsTransient(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	_, err := backoff.Retry(ctx, attempt, backoff.WithMaxTries(7), backoff.WithMaxElapsedTime(0), backoff.WithBackOff(pauses))
	return err
}

// RefusedFor reports whether the gateway gave one of these reasons.
func RefusedFor(err error, reasons ...pb.ErrorReason) bool {
	return slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		info, _ := detail.(*errdetails.ErrorInfo)
		return slices.ContainsFunc(reasons, func(reason pb.ErrorReason) bool { return fmt.Sprint(reason) == info.GetReason() })
	})
}
