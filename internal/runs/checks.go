package runs

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// AlreadyRed is the known failure that stands for all that failed at the baseline.
const AlreadyRed = "baseline"

// Passed reports whether a check ended well, in each of its lines and stages.
func Passed(check *pb.CheckResult) bool {
	return check.GetExitCode() == 0 && !check.GetTimedOut() && len(check.GetFailedParts()) == 0
}

// Ending says how a check ended, as in "`make test` timed out".
func Ending(check *pb.CheckResult) string {
	switch {
	case Passed(check):
		return "passed"
	case check.GetTimedOut():
		return "timed out"
	case check.GetOutOfMemory():
		return "ran out of memory"
	case len(check.GetFailedParts()) > 0:
		part := check.GetFailedParts()[0]
		whole := "exited 0, but"
		if check.GetExitCode() != 0 {
			whole = fmt.Sprintf("failed with exit code %d, and", check.GetExitCode())
		}
		return fmt.Sprintf("%s `%s` in it failed with exit code %d", whole, part.GetCommand(), part.GetExitCode())
	}
	return fmt.Sprintf("failed with exit code %d", check.GetExitCode())
}

// Counts sums up a check's tests, such as "2 failed, 5 passed". It is empty if it named none.
func Counts(result *pb.CheckResult) string {
	var counts []string
	add := func(n uint32, outcome string) {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	add(result.GetFailed(), "failed")
	add(result.GetPassed(), "passed")
	add(result.GetSkipped(), "skipped")
	return strings.Join(counts, ", ")
}
