package check

import (
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
)

// exitNotFound is the shell's exit code for a program that it cannot find.
const exitNotFound = 127

// checkPrograms stops a run whose baseline shows that a check could never pass.
func checkPrograms(baseline *pb.CheckRun) error {
	for _, result := range baseline.GetResults() {
		if program := missingProgram(result); program != "" {
			return queue.Stop(pb.Cause_CAUSE_SETUP, "the check `%s` cannot run, as the sandbox has no %s; "+
				"install it with --setup, or choose another --image", result.GetCommand(), program)
		}
	}
	return nil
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
