// Package command holds a model's command to a run's policy and limits, and tells the model how it went.
package command

import (
	"fmt"
	"strings"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/policy"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// New gives the command for a line, or says why it may not run. A timeout of zero is the run's limit.
func New(spec *pb.RunSpec, line string, timeout time.Duration) (sandbox.Command, error) {
	if len(line) > agent.MaxCommand {
		return sandbox.Command{}, fmt.Errorf("the command is over %d KiB; put it in a file", agent.MaxCommand>>10)
	}
	rules := policy.Policy{Programs: spec.GetAllowCommands(), Workspace: spec.GetEnvironment().GetWorkspace()}
	rules = rules.With(spec.GetChecks()...)
	if err := rules.Check(line); err != nil {
		return sandbox.Command{}, fmt.Errorf("the command was not run: %w", err)
	}
	limit := spec.GetLimits().GetCommandTimeout().AsDuration()
	if timeout <= 0 || timeout > limit {
		timeout = limit
	}
	return sandbox.Command{Shell: line, Timeout: timeout, MaxOutput: agent.MaxCommandOutput, Spill: true}, nil
}

// Report is what a command printed, and how it ended in a sandbox with so many bytes of memory.
func Report(command sandbox.Command, exit *guestv1.Exit, memory int64) string {
	output := strings.TrimRight(environment.PlainOutput(exit), "\n")
	return strings.TrimLeft(output+"\n"+ending(exit, command.Timeout, memory), "\n")
}

func ending(exit *guestv1.Exit, timeout time.Duration, memory int64) string {
	switch {
	case exit.GetTimedOut():
		return fmt.Sprintf("[Timed out after %s. The command and all that it started were killed.]", timeout)
	case exit.GetOutOfMemory() && memory > 0:
		return fmt.Sprintf("[Exit code %d: killed for using more than the sandbox's %d MiB of memory.]", exit.GetCode(), memory>>20)
	}
	return fmt.Sprintf("[Exit code %d]", exit.GetCode())
}
