package environment

import (
	"errors"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// A SetupError means that the image, a service or the setup command does not work.
type SetupError struct {
	reason string
	// commandFailed is set if the fault is in the setup command.
	commandFailed bool
}

func (e *SetupError) Error() string { return e.reason }

// SetupErrorf makes a SetupError, whose text may hold what a sandbox printed.
func SetupErrorf(format string, args ...any) *SetupError {
	reason := strings.TrimSpace(fmt.Sprintf(format, args...))
	return &SetupError{reason: agent.Printable(reason)}
}

func commandFailedf(format string, args ...any) *SetupError {
	err := SetupErrorf(format, args...)
	err.commandFailed = true
	return err
}

// Stop is for a failure of the user's own settings, which only the user can mend.
func (e *SetupError) Stop() error {
	if e.commandFailed {
		return queue.Stop(pb.Cause_CAUSE_SETUP, "%v\nCorrect --setup, or use an --image that has what it needs.", e)
	}
	return queue.Stop(pb.Cause_CAUSE_SETUP, "%v", e)
}

// StopIfOverLimit stops the run if a sandbox has used more than it may, as it would again. Any other error stays as it is.
func StopIfOverLimit(err error) error {
	if errors.Is(err, sandbox.ErrDisk) || errors.Is(err, workspace.ErrTooManyFiles) {
		return queue.Stop(pb.Cause_CAUSE_BUDGET, "%v", err)
	}
	return err
}

// classify tells a failure that is transient from one that the operator must mend, and from one that a change or a plan may have caused.
func classify(err error, refusals string) error {
	unusable, isUnusable := errors.AsType[*sandbox.UnusableError](err)
	switch {
	case !isUnusable:
		return err
	case unusable.Transient:
		return queue.Park(0, unusable)
	case unusable.BackendFault:
		return stopForBackend(unusable.Reason)
	}
	return SetupErrorf("%s%s", strings.TrimSpace(unusable.Reason), refusals)
}

// stopForBackend is no SetupError, which would be laid to the model's change, a plan's image or the dev container.
func stopForBackend(reason string) error {
	return queue.BackendFault(agent.Printable(reason))
}
