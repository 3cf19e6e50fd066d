package telemetry

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Recover keeps a panic from ending the process, and with it the work of every other run.
// It logs the panic with its stack, and calls fail. It works only as `defer Recover(…)`.
func Recover(log *slog.Logger, fail func(cause any)) {
	cause := recover()
	if cause == nil {
		return
	}
	log.Error("recovered from a panic", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
	fail(cause)
}
