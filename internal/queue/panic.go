package queue

import (
	"log/slog"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// Catch turns a panic into an error that stops the job, so that the process and its other jobs go on.
// A pool guards its handler. Each goroutine that a job starts needs a `defer queue.Catch(&err)` of its own.
func Catch(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	telemetry.LogPanic(slog.Default(), cause)
	*err = Stop(pb.Cause_CAUSE_INTERNAL, "the job met a bug in Greenlight, and its worker's log has the details: %.300v", cause)
}
