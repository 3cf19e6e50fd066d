package check

import (
	"context"
	"slices"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/internal/compound"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// maxLog bounds a check's whole output, and its JUnit XML.
const maxLog = 32 << 20

// A Command is one check, and how to run it.
type Command struct {
	Shell string
	// Env is NAME=value, after that of the hooks.
	Env     []string
	Timeout time.Duration
	// WatchParts notes the lines and stages that fail with no effect on the exit code.
	WatchParts bool
	// Printed is as in sandbox.Command.
	Printed func(offset uint64, data []byte)
}

// A Capture is all that one check left in its sandbox.
type Capture struct {
	Exit *guestv1.Exit
	Took time.Duration
	// Log is its output, and JUnit its reports. Both give the workspace the same path in every sandbox.
	Log, JUnit []byte
	// Oversized is set if either is not whole.
	Oversized bool
	// FailedParts and DoubtfulParts are as in pb.CheckResult.
	FailedParts, DoubtfulParts []*pb.FailedPart
}

// Exec runs a check in a session of a factory's, under the hooks that make its test runners report each test.
func Exec(ctx context.Context, factory environment.Factory, session *environment.Session, command Command) (*Capture, error) {
	dir, err := session.BeginReports(ctx, hooks.Files, maxLog)
	if err != nil {
		return nil, err
	}
	script := compound.Script{Text: command.Shell}
	if command.WatchParts {
		script = compound.Watch(command.Shell, dir)
	}
	hookEnv := hooks.Env(dir, command.Shell, factory.ReadFromWorkdir)
	hooked := sandbox.Command{
		Shell:     hooks.Command(dir, script.Text),
		Dir:       factory.Environment.GetWorkdir(),
		Env:       slices.Concat(hookEnv, command.Env),
		Timeout:   command.Timeout,
		MaxOutput: maxLog,
		Printed:   command.Printed,
	}
	started := time.Now()
	exit, err := session.Exec(ctx, hooked)
	if err != nil {
		return nil, err
	}
	took := time.Since(started)
	reports, err := session.EndReports(ctx)
	if err != nil {
		return nil, err
	}
	marks, err := environment.ListMarks(ctx, session.Box, script)
	if err != nil {
		return nil, err
	}

	captured := &Capture{
		Exit:      exit,
		Took:      took,
		Log:       session.WithFixedRoot(exit.GetOutput()),
		JUnit:     session.WithFixedRoot(reports.GetContent()),
		Oversized: len(exit.GetOutput()) > maxLog || reports.GetSize() > maxLog,
	}
	captured.FailedParts, captured.DoubtfulParts = script.Failures(marks, captured.Log)
	return captured, nil
}
