package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"github.com/distribution/reference"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/runs"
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
	Hosts   []string   `json:"hosts,omitempty" description:"Only if the steps must download something, such as a new dependency: every host that it takes."`
	Image   string     `json:"image,omitempty" description:"Only if the task is to move to another runtime: the container image for the work and the checks."`
	Setup   string     `json:"setup,omitempty" description:"Only if the setup command must differ: the whole new one."`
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
		brief.Tools = agent.Files{View: facts.View, Root: facts.Environment().GetWorkspace()}.Tools()
	}
	var submitted *pb.Plan
	brief.Tools = append(brief.Tools, agent.NewTool("submit_plan", "Submit the plan for approval. This ends your work.",
		func(_ context.Context, args planArgs) (*pb.ToolResult, error) {
			if submitted, err = args.plan(facts); err != nil {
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
	plan := &pb.Plan{Summary: strings.TrimSpace(a.Summary)}
	if len(a.Steps) == 0 || len(a.Steps) > maxSteps {
		return nil, agent.Mistakef("a plan needs from 1 to %d steps", maxSteps)
	}
	for i, given := range a.Steps {
		step := &pb.Step{Title: strings.Join(strings.Fields(given.Title), " "), Detail: strings.TrimSpace(given.Detail)}
		if step.GetTitle() == "" {
			return nil, agent.Mistakef("step %d has no title", i+1)
		}
		if !facts.ReadOnly() {
			var err error
			if step.Paths, err = tree.CleanPatterns(given.Paths); err != nil {
				return nil, agent.Mistakef("step %d: %v", i+1, err)
			}
			step.Paths = manifest.WithLocks(step.GetPaths(), facts.View.Has)
		}
		plan.Steps = append(plan.Steps, step)
	}
	if err := a.wishes(plan, facts); err != nil {
		return nil, agent.Mistake(err)
	}
	if proto.Size(plan) > maxPlanBytes {
		return nil, agent.Mistakef("the plan is over %d KiB; shorten it, and use folders or globs for long lists of files", maxPlanBytes>>10)
	}
	return plan, nil
}

// wishes puts in the plan what it needs besides paths. What the run has already is no wish.
func (a planArgs) wishes(plan *pb.Plan, facts agent.Facts) error {
	if !facts.Commands() {
		return nil
	}
	environment := facts.Environment()
	for _, host := range a.Hosts {
		if host = strings.ToLower(strings.TrimSpace(host)); host != "" && !slices.Contains(facts.Hosts(), host) {
			plan.Hosts = append(plan.Hosts, host)
		}
	}
	if protovalidate.Validate(&pb.RunSpec{Task: "x", AllowHosts: plan.GetHosts()}) != nil {
		return errors.New("each of hosts must be a name such as example.com or *.example.com, with no scheme, port or path")
	}
	if setup := strings.TrimSpace(a.Setup); setup != environment.GetSetup() {
		plan.Setup = setup
	}
	image := strings.TrimSpace(a.Image)
	if image == "" || image == environment.GetImage() {
		return nil
	}
	if _, err := reference.ParseAnyReference(image); err != nil {
		return fmt.Errorf("%q is not an image's name", image)
	}
	if environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		return errors.New("this run has no container, so no image")
	}
	plan.Image = image
	return runs.CheckImage(facts.GetSpec(), image)
}
