package report

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Check is one command's results, any of which may be missing.
type Check struct {
	Command                 string
	Before, After, Restored *pb.CheckResult
}

// Checks sets each check's results side by side.
func Checks(run *pb.Run) (checks []Check) {
	for _, command := range run.GetSpec().GetChecks() {
		checks = append(checks, Check{
			Command:  command,
			Before:   resultOf(run.GetBaseline(), command),
			After:    resultOf(run.GetVerdict().GetChecks(), command),
			Restored: resultOf(run.GetVerdict().GetRestored(), command),
		})
	}
	return checks
}

// resultOf is nil if the command was not run, or was cut short.
func resultOf(pass *pb.CheckRun, command string) *pb.CheckResult {
	i := slices.IndexFunc(pass.GetResults(), func(result *pb.CheckResult) bool { return result.GetCommand() == command })
	if i < 0 {
		return nil
	}
	result := pass.GetResults()[i]
	if pass.GetCutShort() && result.GetTimedOut() {
		return nil
	}
	return result
}
