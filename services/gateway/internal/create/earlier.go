package create

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// What a run keeps of those before it is bounded, however long their chain.
const (
	maxEarlierRuns = 8
	maxEarlierText = 2000
)

// withEarlier is what a parent knew of earlier runs, and the parent itself. The first stays, as it says what the branch is for.
func withEarlier(parent *pb.Run) []*pb.EarlierRun {
	var earlier []*pb.EarlierRun
	for _, run := range parent.GetEarlier() {
		earlier = append(earlier, proto.CloneOf(run))
	}
	earlier = append(earlier, &pb.EarlierRun{
		RunId:   parent.GetId(),
		Commit:  parent.GetDelivery().GetCommit(),
		Task:    shorten(parent.GetSpec().GetTask()),
		Plans:   shorten(outlinePlans(parent)),
		Summary: shorten(parent.GetSummary()),
	})
	if len(earlier) > maxEarlierRuns {
		earlier[2].Skipped += earlier[1].GetSkipped() + 1
		earlier = slices.Delete(earlier, 1, 2)
	}
	return earlier
}

func outlinePlans(run *pb.Run) string {
	var lines []string
	for _, plan := range run.GetPlans() {
		if !runs.InForce(plan) {
			continue
		}
		lines = append(lines, plan.GetSummary())
		for _, step := range plan.GetSteps() {
			lines = append(lines, fmt.Sprintf("- %s (%s)", step.GetTitle(), strings.Join(step.GetPaths(), ", ")))
		}
	}
	return strings.Join(lines, "\n")
}

func shorten(text string) string {
	const mark = " [cut]"
	if len(text) <= maxEarlierText {
		return text
	}
	return strings.ToValidUTF8(text[:maxEarlierText-len(mark)], "") + mark
}
