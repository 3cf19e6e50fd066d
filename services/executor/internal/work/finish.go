package work

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

type finishArgs struct {
	Outcome string `json:"outcome" enum:"done,replan,task_complete,blocked" description:"task_complete skips the other steps. replan: the plan is wrong. blocked: only a person can help."`
	Summary string `json:"summary"`
	Limits  string `json:"limits,omitempty" description:"Anything left undone or unchecked."`
}

// maxReport keeps a run's state small, as each step's report is part of it.
const maxReport = 16 << 10

func (x *execution) finishStep(_ context.Context, args finishArgs) (*pb.ToolResult, error) {
	summary := agent.WithLimits(cmp.Or(strings.TrimSpace(args.Summary), "(no report)"), args.Limits)
	if len(summary) > maxReport {
		return nil, agent.Mistakef("the summary is over %d KiB; shorten it", maxReport>>10)
	}
	goesOn := args.Outcome == "done" && len(x.outcome.GetSteps())+1 < len(x.plan.GetSteps())
	if !goesOn {
		if err := x.conversation.MayEnd(); err != nil {
			return nil, err
		}
	}
	switch args.Outcome {
	case "replan":
		x.outcome.Interruption = &pb.Execution_Replan{Replan: summary}
	case "blocked":
		x.outcome.Interruption = &pb.Execution_Stop{Stop: &pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED, Reason: summary}}
	case "done", "task_complete":
		if err := x.checkSeen(); err != nil {
			return nil, err
		}
		if len(x.plan.GetFeedback()) > 0 { // the steps were finished before
			x.outcome.FeedbackResult = summary
			return nil, agent.ErrFinished
		}
		n := len(x.outcome.GetSteps()) + 1
		step := &pb.StepResult{Number: uint32(n), Summary: summary, LastCommand: x.lastUnseenCommand()}
		x.outcome.Steps = append(x.outcome.Steps, step)
		if goesOn {
			result := agent.Text("Step %d is finished. Now step %d: %s", n, n+1, x.plan.GetSteps()[n].GetTitle())
			result.Step = step
			return result, nil
		}
	default:
		return nil, agent.Mistakef("outcome must be done, replan, task_complete or blocked")
	}
	return nil, agent.ErrFinished
}

// checkSeen refuses a report that was written without results which could change it.
func (x *execution) checkSeen() error {
	if x.conversation.Setback() {
		return agent.Mistakef("the step has not ended, as an earlier call of this reply failed, exited non-zero, " +
			"named files outside the plan or brought instructions; act on that if it matters, then finish again")
	}
	if runs.ReadOnly(x.work.Run().GetSpec()) && slices.ContainsFunc(x.conversation.Unseen(), agent.IsCommand) {
		return agent.Mistakef("the step has not ended, as you had not seen your command's result; read that, then report")
	}
	return nil
}

// lastUnseenCommand is for whoever writes the run's summary, who then knows what the step's author did not.
func (x *execution) lastUnseenCommand() string {
	const tail = 160
	for _, result := range slices.Backward(x.conversation.Unseen()) {
		if agent.IsCommand(result) {
			output := result.GetText()
			return agent.Printable(fmt.Sprintf("$ %.200s\n%s", result.GetUse().GetSubject(), output[max(0, len(output)-tail):]))
		}
	}
	return ""
}

type requestArgs struct {
	Paths  []string `json:"paths"`
	Reason string   `json:"reason"`
}

func (x *execution) requestPaths(_ context.Context, args requestArgs) (*pb.ToolResult, error) {
	paths, err := tree.CleanPatterns(args.Paths)
	switch {
	case err != nil:
		return nil, agent.Mistake(err)
	case len(paths) == 0 || len(args.Reason)+len(strings.Join(paths, "")) > maxReport:
		return nil, agent.Mistakef("name at least one path, and keep the request under %d KiB", maxReport>>10)
	}
	paths = slices.DeleteFunc(paths, func(name string) bool { return slices.Contains(x.scope, name) })
	if len(paths) == 0 {
		return agent.Text("The plan already covers these paths."), nil
	}
	if err := x.conversation.MayEnd(); err != nil {
		return nil, err
	}
	request := &pb.PathRequest{Paths: manifest.WithLocks(paths, x.view.Has), Reason: args.Reason}
	x.outcome.Interruption = &pb.Execution_Request{Request: request}
	return nil, agent.ErrFinished
}
