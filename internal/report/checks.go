package report

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// A Check is one command's results, any of which may be missing.
type Check struct {
	Command                 string
	Before, After, Restored *pb.CheckResult
}

// Checks sets each check's results side by side.
func Checks(run *pb.Run) (checks []Check) {
	earlier := map[string]int{}
	for _, command := range run.GetSpec().GetChecks() {
		nth := earlier[command]
		earlier[command]++
		checks = append(checks, Check{
			Command:  command,
			Before:   resultOf(run.GetBaseline(), command, nth),
			After:    resultOf(run.GetVerdict().GetChecks(), command, nth),
			Restored: resultOf(run.GetVerdict().GetRestored(), command, nth),
		})
	}
	return checks
}

// resultOf gives the nth result, from 0, of a command that may be checked more than once. It is nil if that was not run, or was cut short.
func resultOf(pass *pb.CheckRun, command string, nth int) *pb.CheckResult {
	var results []*pb.CheckResult
	for _, result := range pass.GetResults() {
		if result.GetCommand() == command {
			results = append(results, result)
		}
	}
	if nth >= len(results) {
		return nil
	}
	result := results[nth]
	if pass.GetCutShort() && result.GetTimedOut() {
		return nil
	}
	return result
}
