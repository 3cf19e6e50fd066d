// Package prepare does a run's first job: setup, and as much of the baseline as a plan should wait for.
package prepare

import (
	"context"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/check"
)

// exitNotFound is the shell's exit code for a program that it cannot find.
const exitNotFound = 127

// A Handler does prepare jobs.
type Handler struct {
	Checks check.Handler
	// BaselineWait is how long the baseline may hold up a plan. Zero waits for all of it.
	BaselineWait time.Duration
}

// Handle gives the baseline. It stops a run whose checks could never pass, before any model call is paid for.
func (h Handler) Handle(ctx context.Context, work *queue.Work, base *tree.Archive) (*pb.JobResult, error) {
	wait := h.BaselineWait
	if work.Run().GetSpec().GetKind() == pb.RunKind_RUN_KIND_TRIAL {
		wait = 0
	}
	baseline, err := h.Checks.Baseline(ctx, work, base, wait)
	if err != nil {
		return nil, err
	}
	for _, result := range baseline.GetResults() {
		if program := missingProgram(result); program != "" {
			return nil, queue.Stop(pb.Cause_CAUSE_SETUP, "the check `%s` cannot run, as the sandbox has no %s; "+
				"install it with --setup, or choose another --image", result.GetCommand(), program)
		}
	}
	return check.Result(baseline), nil
}

// missingProgram is the program that a check, or one of its lines or stages, starts with, if the shell could not find it.
// One with a path is the repository's own, and the task may be to write it.
func missingProgram(result *pb.CheckResult) string {
	whole := &pb.FailedPart{Command: result.GetCommand(), ExitCode: result.GetExitCode()}
	for _, part := range append([]*pb.FailedPart{whole}, result.GetFailedParts()...) {
		program, _, _ := strings.Cut(strings.TrimSpace(part.GetCommand()), " ")
		output := result.GetOutput()
		notFound := strings.Contains(output, " "+program+": command not found") || strings.Contains(output, " "+program+": not found")
		if part.GetExitCode() == exitNotFound && notFound && !strings.Contains(program, "/") {
			return program
		}
	}
	return ""
}
