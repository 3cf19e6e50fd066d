package telemetry

import (
	"context"
	"errors"
	"log/slog"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// unanswered are the errors of a call that was given up, or that NATS did not answer.
var unanswered = []error{context.Canceled, context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, jetstream.ErrServerShutdown}

// Complaint returns a function for a loop to give each of its outcomes. It logs only the first failure of a
// streak, and none that is NATS not answering, of which the process's readiness tells.
func Complaint(log *slog.Logger, message string) func(error) {
	failing := false
	return func(err error) {
		for _, silence := range unanswered {
			if errors.Is(err, silence) {
				return
			}
		}
		if err != nil && !failing {
			log.Warn(message, "error", err)
		}
		failing = err != nil
	}
}
