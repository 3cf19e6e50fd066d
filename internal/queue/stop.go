package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

type stopError struct{ stop *pb.Stop }

func (e stopError) Error() string { return e.stop.GetReason() }

// Stop makes an error that trying again would not cure. The run fails or waits
// for a person, with the text as its reason.
func Stop(cause pb.Cause, format string, args ...any) error {
	return stopError{&pb.Stop{Cause: cause, Reason: strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")}}
}

// Ask makes an error that stops a job until a person has answered the model's question. The reason must show the question.
func Ask(cause pb.Cause, reason, question string) error {
	return stopError{&pb.Stop{Cause: cause, Reason: reason, Question: question}}
}

// BackendFault makes an error that stops a job for which no sandbox can be opened, whatever its environment.
func BackendFault(reason string) error {
	return stopError{&pb.Stop{Cause: pb.Cause_CAUSE_SETUP, Reason: reason, BackendFault: true}}
}

// UsedUp stops a job at a limit, such as "the time limit of 1h".
func (w *Work) UsedUp(limit string, args ...any) error {
	if w.Job().GetAttempt() > 0 {
		limit = "the attempt's share of " + limit
	}
	return Stop(pb.Cause_CAUSE_BUDGET, limit+" is used up", args...)
}

// Stopped returns the Stop behind a handler's error, or nil if the job should be tried again.
func Stopped(ctx context.Context, err error) *pb.Stop {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx) // whatever failed, failed because of this
	}
	stopped, _ := errors.AsType[stopError](err)
	return stopped.stop
}
