package machine

import (
	"fmt"
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// leaveDevContainer acts on the result of a prepare job. If that shows the repository's
// dev container to be of no use, it moves the run to the detected environment, and reports true.
func (t *transition) leaveDevContainer(result *pb.JobResult) bool {
	spec := t.Run.GetSpec()
	if spec.GetDevContainer().GetFallback() == nil {
		return false
	}
	if why := devContainerFault(spec, result); why != "" {
		runs.DropDevContainer(spec, why)
		return true
	}
	if result.GetStop() == nil { // from here on the baseline, and then plans, rest on this environment
		spec.DevContainer.Fallback = nil
	}
	return false
}

// devContainerFault is "" unless the environment could not be prepared, or lacks what a detected check needs.
func devContainerFault(spec *pb.RunSpec, result *pb.JobResult) string {
	stop := result.GetStop()
	if stop.GetCause() == pb.Cause_CAUSE_SETUP && !stop.GetBackendFault() {
		return stop.GetReason()
	}
	if spec.GetDetection() == nil { // a check that was given may call what the task is to write
		return ""
	}
	for _, baseline := range result.GetChecks().GetRuns() {
		for _, check := range baseline.GetResults() {
			if lacksRunner(check) {
				return fmt.Sprintf("it lacks a program that the check `%s` needs", check.GetCommand())
			}
		}
	}
	return ""
}

var missingModule = regexp.MustCompile(`(?m): No module named (\w+)\s*$`)

// lacksRunner spots `npm test` with no jest, and `python -m pytest` with no pytest.
func lacksRunner(check *pb.CheckResult) bool {
	const exitNotFound = 127
	module := missingModule.FindStringSubmatch(check.GetOutput())
	lacksModule := module != nil && strings.Contains(check.GetCommand(), "-m "+module[1])
	return check.GetExitCode() == exitNotFound || !runs.Passed(check) && lacksModule
}
