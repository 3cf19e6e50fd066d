package executor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/internal/policy"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	maxCommandOutput = 12 << 10
	// maxCommand is under what Linux takes as one argument.
	maxCommand = 100 << 10
)

type commandArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout_seconds,omitempty" description:"Give one if the command might hang."`
}

func (x *execution) runCommand(ctx context.Context, args commandArgs) (*pb.ToolResult, error) {
	spec := x.work.Run().GetSpec()
	if len(args.Command) > maxCommand {
		return nil, agent.Mistakef("the command is over %d KiB; put it in a file with write_file", maxCommand>>10)
	}
	rules := policy.Policy{Programs: spec.GetAllowCommands(), Workspace: spec.GetEnvironment().GetWorkspace()}
	if err := rules.With(spec.GetChecks()...).Check(args.Command); err != nil {
		return nil, agent.Mistakef("the command was not run: %v", err)
	}
	timeout := spec.GetLimits().GetCommandTimeout().AsDuration()
	if args.Timeout > 0 && args.Timeout < timeout.Seconds() {
		timeout = time.Duration(args.Timeout * float64(time.Second))
	}
	box, err := x.box()
	if err != nil {
		return nil, err
	}
	exit, scanned, err := box.ExecAndScan(ctx, sandbox.Command{
		Shell: args.Command, Timeout: timeout, MaxOutput: maxCommandOutput, Spill: true,
		Printed: x.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND),
	})
	if err != nil {
		return nil, asMistake(err)
	}
	found, err := x.space.sync(ctx, box.Box, scanned)
	if err != nil {
		return nil, err
	}
	output := strings.TrimRight(plain(exit), "\n")
	status := ending(exit, timeout, box.Memory) + x.egress.explain(exit) + x.warnOfCopies(box, found)
	advice := " Use request_paths if the task needs them."
	if runs.ReadOnly(spec) {
		advice = ""
	}
	var notices []string
	if len(found.putBack) > 0 {
		const notice = "[These files may not change under the approved plan, and were put back: %s.%s]"
		notices = append(notices, fmt.Sprintf(notice, prose.Some(found.putBack), advice))
	}
	if len(found.unplanned) > 0 && advice != "" {
		const notice = "[These new files are outside the plan, so they are scratch and will not be delivered: %s.%s]"
		notices = append(notices, fmt.Sprintf(notice, prose.Some(found.unplanned), advice))
	}
	notices = append(notices, found.notices()...)
	report := strings.Join(append([]string{output, status}, notices...), "\n")
	result := found.result(strings.TrimLeft(report, "\n"))
	result.Setback = exit.GetCode() != 0 || exit.GetTimedOut() || len(notices) > 0
	return result, nil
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

// plain is what a command printed, without its colours.
func plain(exit *guestv1.Exit) string { return ansi.Strip(agent.Printable(string(exit.GetOutput()))) }
