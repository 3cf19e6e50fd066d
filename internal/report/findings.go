package report

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Finding is one on a line, such as "blocking cart.go:12: the total overflows".
func Finding(finding *pb.Finding) string {
	label := "note"
	if finding.GetBlocking() {
		label = "blocking"
	}
	if finding.GetPath() != "" {
		label += " " + prose.Line(finding.GetPath())
	}
	if finding.GetLine() > 0 {
		label += fmt.Sprintf(":%d", finding.GetLine())
	}
	return label + ": " + prose.Line(finding.GetText())
}

// Findings lists those of a review.
func Findings(run *pb.Run) (lines []string) {
	for _, finding := range run.GetFindings() {
		lines = append(lines, "  "+Finding(finding))
	}
	return lines
}
