// Package verifier is the service that judges a diff, from the checks that ran
// on it in a clean sandbox and from what it touches. What the model said of
// its own work plays no part.
package verifier

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
)

// Handle gives the verdict on a run's diff.
func Handle(_ context.Context, work *queue.Work) (*pb.JobResult, error) {
	return &pb.JobResult{Value: &pb.JobResult_Verdict{Verdict: judge(work.Run(), work.Record.GetCheck())}}, nil
}

func judge(run *pb.Run, checks *pb.CheckRun) *pb.Verdict {
	verdict := &pb.Verdict{Checks: checks, Risks: risks(run.GetDiff())}
	var failures []string
	for _, result := range checks.GetResults() {
		if !runs.Passed(result) {
			failures = append(failures, fmt.Sprintf("`%s` %s", result.GetCommand(), runs.Ending(result)))
		}
	}
	switch wanted := len(run.GetSpec().GetChecks()); {
	case wanted == 0:
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_UNVERIFIED, "unverified: the run has no checks"
		verdict.Risks = append(verdict.Risks, "no check ran on this change")
	case checks.GetSetupFailure() != "":
		first, _, _ := strings.Cut(checks.GetSetupFailure(), "\n")
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_FAILED, "on the changed files, "+first
	case len(failures) > 0:
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_FAILED, strings.Join(failures, "; ")
	case len(checks.GetResults()) != wanted:
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_FAILED, "not every check ran"
	default:
		verdict.Outcome = pb.Outcome_OUTCOME_PASSED
		verdict.Summary = fmt.Sprintf("`%s` passed in a clean sandbox", strings.Join(run.GetSpec().GetChecks(), "`, `"))
	}
	if image := checks.GetImage(); image != "" {
		verdict.Summary += ", on " + image
	}
	return verdict
}
