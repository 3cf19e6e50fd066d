package planner

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/plans"
)

type planArgs struct {
	Summary string     `json:"summary" description:"What you found and what will be done, in a few sentences."`
	Steps   []stepArgs `json:"steps"`
	Hosts   []string   `json:"hosts,omitempty" description:"Only if the steps must download something, such as a new dependency: every host that it takes."`
	Image   string     `json:"image,omitempty" description:"Only if the task is to move to another runtime: the container image for this run's work and checks."`
	Setup   string     `json:"setup,omitempty" description:"Only if the setup command must differ: the whole new one."`
}

type stepArgs struct {
	Title  string   `json:"title" description:"One short line."`
	Detail string   `json:"detail,omitempty" description:"What the executor needs to know: files, names, causes."`
	Paths  []string `json:"paths" description:"Every file, folder or glob that this step may create, change or delete, if any."`
}

func plan(ctx context.Context, conversation *agent.Conversation, facts agent.Facts) (*pb.JobResult, error) {
	brief, err := prompts.Brief("plan", facts)
	if err != nil {
		return nil, err
	}
	if facts.GetSource() != nil {
		brief.Tools = agent.Files{View: facts.View, Root: facts.Environment().GetWorkspace()}.Tools()
	}
	var submitted *pb.Plan
	brief.Tools = append(brief.Tools, conversation.AskUser())
	brief.Tools = append(brief.Tools, agent.NewTool("submit_plan", "Submit the plan for approval. This ends your work.",
		func(_ context.Context, args planArgs) (*pb.ToolResult, error) {
			if err := conversation.MayEnd(); err != nil {
				return nil, err
			}
			submitted, err = args.plan(facts)
			if err != nil {
				return nil, err
			}
			return nil, agent.ErrFinished
		}))
	if _, err := conversation.Run(ctx, brief); err != nil {
		return nil, err
	}
	return &pb.JobResult{Value: &pb.JobResult_Plan{Plan: submitted}}, nil
}

func (a planArgs) plan(facts agent.Facts) (*pb.Plan, error) {
	plan := &pb.Plan{Summary: a.Summary, Hosts: a.Hosts, Image: a.Image, Setup: a.Setup}
	for _, step := range a.Steps {
		plan.Steps = append(plan.Steps, &pb.Step{Title: step.Title, Detail: step.Detail, Paths: step.Paths})
	}
	if err := plans.Clean(plan, facts.Run); err != nil {
		return nil, agent.Mistake(err)
	}
	for _, step := range plan.GetSteps() {
		step.Paths = manifest.WithLocks(step.GetPaths(), facts.View.Has)
	}
	return plan, nil
}
