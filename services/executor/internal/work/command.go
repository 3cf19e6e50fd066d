package work

import (
	"context"
	"fmt"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/internal/command"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// maxFilesScannedAtOnce take about 3 ms to look at. That is worth the wait, as the model then gets any notice with the output.
const maxFilesScannedAtOnce = 2000

type commandArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout_seconds,omitempty"`
	MayFail bool    `json:"may_fail,omitempty" description:"Go on even if it exits non-zero."`
}

func (x *execution) runCommand(ctx context.Context, args commandArgs) (*pb.ToolResult, error) {
	spec := x.work.Run().GetSpec()
	if x.conversation.Halted() && !runs.ReadOnly(spec) { // there a command is a question, and failure one of its answers
		return nil, agent.Mistakef("the command was not run, as an earlier edit or command of this reply failed")
	}
	run, err := command.New(spec, args.Command, agent.Seconds(args.Timeout))
	if err != nil {
		return nil, agent.Mistake(err)
	}
	run.Printed = x.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND)
	session, err := x.sandbox.wait()
	if err != nil {
		return nil, err
	}
	exit, result, err := x.execAndSync(ctx, session, run)
	if err != nil {
		return nil, err
	}

	result.Text = command.Report(run, exit, session.Memory) + x.sandbox.egress.Explain(exit) + result.GetText()
	result.HaltsCommands = exit.GetTimedOut() || exit.GetCode() != 0 && !args.MayFail
	result.Setback = result.GetSetback() || result.GetHaltsCommands()
	return result, nil
}

// execAndSync runs a command, and takes in what it changed: at once or, in a large repository, while the model thinks.
func (x *execution) execAndSync(
	ctx context.Context, session *environment.Session, run sandbox.Command,
) (*guestv1.Exit, *pb.ToolResult, error) {
	if len(x.view.Base.Entries()) <= maxFilesScannedAtOnce {
		exit, scanned, err := session.ExecAndScan(ctx, run)
		if err != nil {
			return nil, nil, asMistake(err)
		}
		result, err := x.sync(ctx, session, scanned)
		return exit, result, err
	}
	exit, err := session.Exec(ctx, run)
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
