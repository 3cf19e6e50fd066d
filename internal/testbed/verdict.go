package testbed

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// VerdictFields gives a verdict's fields as lines for a pattern to match, so that no test of a verdict rests on how a gate words it.
func VerdictFields(verdict *pb.Verdict) string {
	lines := []string{verdict.GetOutcome().String(), "Verdict: " + prose.Line(verdict.GetSummary())}
	for _, group := range verdict.GetTests() {
		names := strings.Join(runs.QuotedNames(group.GetNames()), ", ")
		lines = append(lines, fmt.Sprintf("  %d %s: %s", group.GetCount(), runs.Words(group.GetChange(), "TEST_CHANGE_"), names))
	}
	if verdict.GetProof() != "" {
		lines = append(lines, "Evidence: "+verdict.GetProof())
	}
	if verdict.GetReview().GetApprove() && len(verdict.GetReview().GetFindings()) == 0 {
		lines = append(lines, "Review: approved")
	}
	for _, risk := range verdict.GetRisks() {
		lines = append(lines, "Risk: "+risk)
	}
	return strings.Join(lines, "\n")
}
