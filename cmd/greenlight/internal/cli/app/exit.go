package app

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Exit codes.
const (
	ExitSucceeded   = 0
	ExitFailed      = 1
	ExitUsage       = 2
	ExitWaiting     = 3
	ExitStopped     = 4
	ExitInterrupted = 130
)

// ExitCode is the code for where a run stands. One that is still working gives success.
func ExitCode(run *pb.Run) int {
	state := run.GetState()
	switch {
	case runs.Waiting(run), run.GetConclusion() == pb.Conclusion_CONCLUSION_NEEDS_PERSON:
		return ExitWaiting
	case state == pb.RunState_RUN_STATE_REJECTED || state == pb.RunState_RUN_STATE_CANCELLED:
		return ExitStopped
	case state == pb.RunState_RUN_STATE_FAILED && run.GetCause() == pb.Cause_CAUSE_SETUP, runs.EndedUnjudged(run):
		return ExitUsage
	case state == pb.RunState_RUN_STATE_FAILED:
		return ExitFailed
	}
	return ExitSucceeded
}
