package report

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxTestNames is how many tests of one group a verdict's text names.
const maxTestNames = 5

// Verdict shows a verdict, its tests and its risks.
func Verdict(verdict *pb.Verdict) []string {
	lines := []string{"Verdict: " + prose.Line(verdict.GetSummary())}
	for _, group := range verdict.GetTests() {
		lines = append(lines, fmt.Sprintf("  %s: %s", TestGroup(group).Text, testNames(group)))
	}
	lines = append(lines, Grounds(verdict)...)
	for _, risk := range verdict.GetRisks() {
		lines = append(lines, riskLabel+prose.Line(risk))
	}
	return lines
}

// Outcome is a verdict in a few words.
func Outcome(verdict *pb.Verdict) Remark {
	switch verdict.GetOutcome() {
	case pb.Outcome_OUTCOME_PASSED:
		return Remark{"Passed", Good}
	case pb.Outcome_OUTCOME_FAILED:
		return Remark{"Failed", Bad}
	case pb.Outcome_OUTCOME_UNVERIFIED:
		return Remark{"Unverified", Warn}
	case pb.Outcome_OUTCOME_CHANGED_TESTS:
		return Remark{"Passes, but not with the tests as they were", Bad}
	default:
		return Remark{"Not judged", Neutral}
	}
}

// Grounds say what speaks for a change besides its checks.
func Grounds(verdict *pb.Verdict) (lines []string) {
	if verdict.GetProof() != "" {
		lines = append(lines, evidenceLabel+prose.Line(verdict.GetProof()))
	}
	review := verdict.GetReview()
	if review.GetApprove() && len(review.GetFindings()) == 0 {
		lines = append(lines, reviewLabel+"the model that read the diff found nothing")
	}
	return lines
}

// TestGroup counts the tests that a change affected in one way, such as "2 still failing".
func TestGroup(group *pb.TestGroup) Remark {
	text := fmt.Sprint(group.GetCount(), " ", runs.Words(group.GetChange(), "TEST_CHANGE_"))
	switch group.GetChange() {
	case pb.TestChange_TEST_CHANGE_FIXED, pb.TestChange_TEST_CHANGE_ADDED:
		return Remark{text, Good}
	case pb.TestChange_TEST_CHANGE_BROKEN, pb.TestChange_TEST_CHANGE_STILL_FAILING, pb.TestChange_TEST_CHANGE_MISSING:
		return Remark{text, Bad}
	default:
		return Remark{text, Warn}
	}
}

func testNames(group *pb.TestGroup) string {
	named := min(len(group.GetNames()), maxTestNames)
	names := runs.QuotedNames(group.GetNames()[:named])
	if more := int(group.GetCount()) - named; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return prose.Line(strings.Join(names, ", "))
}
