package planner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
)

// summarise never stops a run: the work is done, and the steps' own reports can stand in.
func summarise(ctx context.Context, work *queue.Work, conversation *agent.Conversation, facts agent.Facts) (*pb.JobResult, error) {
	brief, err := prompts.Brief("summary", facts)
	if err != nil {
		return nil, err
	}
	summary, err := conversation.Run(ctx, brief)
	if queue.Parked(err) && !facts.ReadOnly() { // an answer is worth waiting for; a commit message is not
		err = queue.Stop(pb.Cause_CAUSE_ENDPOINT, "%v", err)
	}
	if stop := queue.Stopped(ctx, err); stop != nil {
		work.Journal.Note(ctx, "using the steps' reports as the summary: "+stop.GetReason(), false)
	} else if err != nil {
		return nil, err
	}
	summary = cmp.Or(strings.TrimSpace(summary), stepReports(facts.Run))
	return &pb.JobResult{Value: &pb.JobResult_Summary{Summary: summary}}, nil
}

func stepReports(run *pb.Run) string {
	var reports []string
	for _, plan := range run.GetPlans() {
		for _, step := range plan.GetSteps() {
			if step.GetResult() != "" {
				reports = append(reports, fmt.Sprintf("- %s: %s", step.GetTitle(), step.GetResult()))
			}
		}
	}
	return strings.Join(reports, "\n")
}
