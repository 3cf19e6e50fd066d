package planner

import (
	"cmp"
	"context"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/throwaway"
)

type planArgs struct {
	Summary     string     `json:"summary" description:"The cause or the approach, in a sentence or two."`
	Steps       []stepArgs `json:"steps"`
	FailingTest string     `json:"failing_test,omitempty" description:"For a bug: the test, old or new, that fails until it is fixed."`
	Limits      string     `json:"limits,omitempty" description:"Anything the plan leaves undone or unchecked."`
	Hosts       []string   `json:"hosts,omitempty" description:"Only if steps must download: every host."`
	Image       string     `json:"image,omitempty" description:"Only to move to another runtime."`
	Setup       string     `json:"setup,omitempty" description:"Only to replace the setup command."`
}

type stepArgs struct {
	Title  string   `json:"title"`
	Detail string   `json:"detail,omitempty"`
	Paths  []string `json:"paths" description:"Files, folders or globs that may be created, changed or deleted."`
	Lines  []string `json:"lines,omitempty" description:"What the executor is shown, each as PATH:10-40 or PATH:symbol."`
}

func plan(ctx context.Context, work *queue.Work, conversation *agent.Conversation, facts agent.Facts) (*pb.JobResult, error) {
	start := facts.Start()
	brief, err := prompts.Brief("plan", start)
	if err != nil {
		return nil, err
	}
	if facts.GetSource() != nil {
		brief.Tools = append(facts.Files().Tools(), facts.SkillTools()...)
		brief.Folders = facts.Folders(start.Instructions)
	}
	unreadable := facts.UnreadableSkills()
	if len(unreadable) > 0 && len(facts.GetPlans()) == 0 {
		work.Journal.Note(ctx, "these skills are left out, as their SKILL.md has no YAML with a description: "+prose.Some(unreadable), false)
	}
	sandbox := throwaway.For(work)
	defer sandbox.Close()
	var submitted *pb.Plan
	submit := func(_ context.Context, args planArgs) (_ *pb.ToolResult, err error) {
		if err := cmp.Or(conversation.MayEnd(), conversation.AwaitCommands()); err != nil {
			return nil, err
		}
		submitted, err = args.plan(facts)
		if err != nil {
			return nil, err
		}
		return nil, agent.ErrFinished
	}
	brief.Tools = append(brief.Tools, sandbox.Tools(conversation)...)
	brief.Tools = append(brief.Tools, conversation.AskUser(), agent.NewTool("submit_plan", "Submit the plan. This ends your work.", submit))
	if _, err := conversation.Run(ctx, brief); err != nil {
		return nil, err
	}
	return &pb.JobResult{Value: &pb.JobResult_Plan{Plan: submitted}}, nil
}

func (a planArgs) plan(facts agent.Facts) (*pb.Plan, error) {
	summary := strings.TrimSpace(a.Summary)
	if test := strings.TrimSpace(a.FailingTest); test != "" {
		summary += "\nFails first: " + test
	}
	plan := &pb.Plan{Summary: agent.WithLimits(summary, a.Limits), Hosts: a.Hosts, Image: a.Image, Setup: a.Setup}
	for _, step := range a.Steps {
		lines := facts.Files().Ranges(step.Lines)
		plan.Steps = append(plan.Steps, &pb.Step{Title: step.Title, Detail: step.Detail, Paths: step.Paths, Lines: lines})
	}
	if err := plans.Clean(plan, facts.Run); err != nil {
		return nil, agent.Mistake(err)
	}
	for _, step := range plan.GetSteps() {
		step.Paths = manifest.WithLocks(step.GetPaths(), facts.View.Has)
	}
	return plan, nil
}
