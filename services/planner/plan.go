package planner

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/tree"
)

// A person has to read the plan.
const (
	maxSteps     = 30
	maxPlanBytes = 48 << 10
)

type planArgs struct {
	Summary string     `json:"summary" description:"What you found and what will be done, in a few sentences."`
	Steps   []stepArgs `json:"steps"`
}

type stepArgs struct {
	Title  string   `json:"title" description:"One short line."`
	Detail string   `json:"detail,omitempty" description:"What the executor needs to know: files, names, causes."`
	Paths  []string `json:"paths" description:"Every file, folder or glob that this step may create, change or delete."`
}

func plan(ctx context.Context, conversation *agent.Conversation, facts agent.Facts) (*pb.JobResult, error) {
	brief, err := prompts.Brief("plan", facts)
	if err != nil {
		return nil, err
	}
	if facts.GetSource() != nil {
		brief.Tools = agent.Files{View: facts.View}.Tools()
	}
	var submitted *pb.Plan
	brief.Tools = append(brief.Tools, agent.NewTool("submit_plan", "Submit the plan for approval. This ends your work.",
		func(_ context.Context, args planArgs) (*pb.ToolResult, error) {
			if submitted, err = args.plan(facts.ReadOnly()); err != nil {
				return nil, err
			}
			return nil, agent.ErrFinished
		}))
	if _, err := conversation.Run(ctx, brief); err != nil {
		return nil, err
	}
	return &pb.JobResult{Value: &pb.JobResult_Plan{Plan: submitted}}, nil
}

func (a planArgs) plan(readOnly bool) (*pb.Plan, error) {
	plan := &pb.Plan{Summary: strings.TrimSpace(a.Summary)}
	if len(a.Steps) == 0 || len(a.Steps) > maxSteps {
		return nil, agent.Mistakef("a plan needs from 1 to %d steps", maxSteps)
	}
	for i, given := range a.Steps {
		step := &pb.Step{Title: strings.Join(strings.Fields(given.Title), " "), Detail: strings.TrimSpace(given.Detail)}
		if step.GetTitle() == "" {
			return nil, agent.Mistakef("step %d has no title", i+1)
		}
		if !readOnly {
			var err error
			if step.Paths, err = tree.CleanPatterns(given.Paths); err != nil {
				return nil, agent.Mistakef("step %d: %v", i+1, err)
			}
		}
		plan.Steps = append(plan.Steps, step)
	}
	if proto.Size(plan) > maxPlanBytes {
		return nil, agent.Mistakef("the plan is over %d KiB; shorten it, and use folders or globs for long lists of files", maxPlanBytes>>10)
	}
	return plan, nil
}
