package report

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Attempts compares the attempts at a plan, if there were several. The first line is its heading.
func Attempts(run *pb.Run, plan *pb.Plan) (lines []string) {
	for _, attempt := range run.GetAttempts() {
		if attempt.GetPlan() != plan.GetNumber() {
			continue
		}
		mark := " "
		if attempt.GetChosen() {
			mark = "*"
		}
		lines = append(lines,
			fmt.Sprintf("  %s %d. %s", mark, attempt.GetNumber(), AttemptOutcome(attempt)),
			fmt.Sprintf("       %s · %s", Size(attempt.GetDiff()), Spent(attempt.GetUsage())))
		if proof := attempt.GetVerdict().GetHunkProof(); proof != nil {
			lines = append(lines, "       proof: "+ProofSummary(proof).Text)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]string{fmt.Sprintf("Attempts at plan %d (* is the one kept)", plan.GetNumber())}, lines...)
}

// AttemptOutcome says in one line how an attempt stands.
func AttemptOutcome(attempt *pb.Attempt) string {
	verdict := attempt.GetVerdict()
	switch {
	case attempt.GetRunning():
		return "still at work"
	case attempt.GetSetback() != "":
		return fmt.Sprintf("%.300s", prose.Line(attempt.GetSetback()))
	case len(verdict.GetRisks()) > 0:
		return prose.Line(verdict.GetSummary()) + " · " + prose.Count(len(verdict.GetRisks()), "risk")
	}
	return prose.Line(verdict.GetSummary())
}
