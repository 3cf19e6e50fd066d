package work

import (
	"context"
	"fmt"
	"strings"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/policy"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

const (
	maxCommandOutput = 12 << 10
	// maxCommand is under what Linux takes as one argument.
	maxCommand = 100 << 10
	// maxFilesScannedAtOnce take about 3 ms to look at. That is worth the wait, as the model then gets any notice with the output.
	maxFilesScannedAtOnce = 2000
)

type commandArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout_seconds,omitempty" description:"Give one if the command might hang."`
}

func (x *execution) runCommand(ctx context.Context, args commandArgs) (*pb.ToolResult, error) {
	spec := x.work.Run().GetSpec()
	if err := checkCommand(spec, args.Command); err != nil {
		return nil, err
	}
	timeout := spec.GetLimits().GetCommandTimeout().AsDuration()
	if args.Timeout > 0 && args.Timeout < timeout.Seconds() {
		timeout = time.Duration(args.Timeout * float64(time.Second))
	}
	session, err := x.sandbox.wait()
	if err != nil {
		return nil, err
	}
	command := sandbox.Command{
		Shell:     args.Command,
		Timeout:   timeout,
		MaxOutput: maxCommandOutput,
		Spill:     true,
		Printed:   x.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND),
	}
	exit, result, err := x.execAndSync(ctx, session, command)
	if err != nil {
		return nil, err
	}

	output := strings.TrimRight(environment.PlainOutput(exit), "\n")
	status := ending(exit, timeout, session.Memory) + x.sandbox.egress.Explain(exit)
	result.Text = strings.TrimLeft(output+"\n"+status+result.GetText(), "\n")
	result.Setback = result.GetSetback() || exit.GetCode() != 0 || exit.GetTimedOut()
	return result, nil
}

// execAndSync runs a command, and takes in what it changed: at once or, in a large repository, while the model thinks.
func (x *execution) execAndSync(
	ctx context.Context, session *environment.Session, command sandbox.Command,
) (*guestv1.Exit, *pb.ToolResult, error) {
	if len(x.view.Base.Entries()) <= maxFilesScannedAtOnce {
		exit, scanned, err := session.ExecAndScan(ctx, command)
		if err != nil {
			return nil, nil, asMistake(err)
		}
		result, err := x.sync(ctx, session, scanned)
		return exit, result, err
	}
	exit, err := session.Exec(ctx, command)
	if err != nil {
		return nil, nil, asMistake(err)
	}
	x.conversation.Defer(func(ctx context.Context) (*pb.ToolResult, error) {
		scanned, err := session.Scan(ctx, nil, false)
		if err != nil {
			return nil, err
		}
		return x.sync(ctx, session, scanned)
	})
	return exit, new(pb.ToolResult), nil
}

// sync takes in the files that a scan found. The result's text is the notices, each after a line break.
func (x *execution) sync(ctx context.Context, session *environment.Session, scanned []*guestv1.Entry) (*pb.ToolResult, error) {
	delta, err := x.workspace.Sync(ctx, session.Box, scanned)
	if err != nil {
		return nil, err
	}
	notices := append(planNotices(delta, runs.ReadOnly(x.work.Run().GetSpec())), delta.Notices()...)
	result := delta.Result(x.warnOfCopies(session, delta))
	for _, notice := range notices {
		result.Text += "\n" + notice
	}
	result.Setback = len(notices) > 0
	return result, nil
}

// checkCommand tells the model why a command may not run, if it may not.
func checkCommand(spec *pb.RunSpec, command string) error {
	if len(command) > maxCommand {
		return agent.Mistakef("the command is over %d KiB; put it in a file with write_file", maxCommand>>10)
	}
	rules := policy.Policy{Programs: spec.GetAllowCommands(), Workspace: spec.GetEnvironment().GetWorkspace()}
	rules = rules.With(spec.GetChecks()...)
	if err := rules.Check(command); err != nil {
		return agent.Mistakef("the command was not run: %v", err)
	}
	return nil
}

// planNotices tell the model what a command did outside the plan.
func planNotices(delta *workspace.Delta, readOnly bool) (notices []string) {
	advice := " Use request_paths if the task needs them."
	if readOnly {
		advice = ""
	}
	if len(delta.Forbidden) > 0 {
		const notice = "[These files may not change under the approved plan, and were put back: %s.%s]"
		notices = append(notices, fmt.Sprintf(notice, prose.Some(delta.Forbidden), advice))
	}
	if len(delta.Unplanned) > 0 && !readOnly {
		const notice = "[These new files are outside the plan, so they are scratch and will not be delivered: %s.%s]"
		notices = append(notices, fmt.Sprintf(notice, prose.Some(delta.Unplanned), advice))
	}
	return notices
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
