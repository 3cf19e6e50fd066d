package telemetry

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Recover keeps a panic from ending the process, and with it the work of every other run.
// It logs the panic with its stack, and calls fail. It works only as `defer Recover(…)`.
func Recover(log *slog.Logger, fail func()) {
	cause := recover()
	if cause == nil {
		return
	}
	LogPanic(log, cause)
	fail()
}

// LogPanic logs a panic with its stack, for the deferred function that has recovered it.
func LogPanic(log *slog.Logger, cause any) {
	log.Error("recovered from a panic", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
}
