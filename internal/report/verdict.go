package report

import (
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Verdict shows a verdict, its tests and its risks.
func Verdict(verdict *pb.Verdict) []string {
	lines := []string{"Verdict: " + headline(verdict)}
	if verdict.GetSummary() != "" {
		lines = append(lines, "  "+sentence(prose.Line(verdict.GetSummary())))
	}
	for _, group := range verdict.GetTests() {
		lines = append(lines, testLines(group)...)
	}
	lines = append(lines, Grounds(verdict)...)
	for _, risk := range verdict.GetRisks() {
		lines = append(lines, riskLabel+prose.Line(risk))
	}
	return append(lines, Proof(verdict.GetHunkProof())...)
}

// headline says what an outcome means to someone who has not read the manual.
func headline(verdict *pb.Verdict) string {
	risks := len(verdict.GetRisks())
	switch verdict.GetOutcome() {
	case pb.Outcome_OUTCOME_PASSED:
		if risks > 0 {
			return "the change passes its checks, with " + prose.Count(risks, "risk") + " to look at."
		}
		return "the change passes its checks."
	case pb.Outcome_OUTCOME_FAILED:
		return "the change fails its checks."
	case pb.Outcome_OUTCOME_UNVERIFIED:
		return "nothing has tested the change, so only your reading can tell whether it works."
	case pb.Outcome_OUTCOME_CHANGED_TESTS:
		return "the checks pass, but not with the tests as they were. Read what the change does to them."
	default:
		return "the change has not been judged."
	}
}

// plainWord is one that cannot be the name of a file or a test.
var plainWord = regexp.MustCompile(`^[a-z]+:? `)

// sentence gives a clause its capital and its full stop.
func sentence(clause string) string {
	if plainWord.MatchString(clause) {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return strings.TrimSuffix(clause, ".") + "."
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
		lines = append(lines, reviewLabel+"a model read the diff, and found nothing wrong")
	}
	for _, note := range review.GetNotes() {
		lines = append(lines, reviewLabel+"a note that blocks nothing: "+prose.Line(note))
	}
	return lines
}
