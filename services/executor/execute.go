package executor

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = agent.MustPrompts(promptFiles)

const rebuiltNotice = "The sandbox was rebuilt. Your changes within the plan are there. Scratch files, installed packages and running processes are gone."

// An execution is one job's part in carrying out a plan.
type execution struct {
	work         *queue.Work
	conversation *agent.Conversation
	plan         *pb.Plan
	space        *workspace
	files        agent.Files
	// box waits for the sandbox, which starts while the model writes its first reply.
	box func() (room, error)
	way *network
	// warned is set once the model has heard that setup may hold a copy of its file.
	warned  bool
	outcome *pb.Execution
}

func (e Executor) execute(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	conversation, err := agent.Open(ctx, work, e.Model)
	if err != nil {
		return nil, err
	}
	run := work.Run()
	x := &execution{
		work: work, conversation: conversation, plan: runs.Plan(run), space: newWorkspace(view, tree.ScopeOf(run)), files: agent.Files{View: view, Root: run.GetSpec().GetEnvironment().GetWorkspace()},
		outcome: &pb.Execution{Conversation: append(slices.Clip(work.Job().GetResumes()), work.Job().GetId())},
	}
	brief, err := prompts.Brief("execute", agent.Facts{Run: run, View: view, Guidance: work.Record.GetGuidance()})
	if err != nil {
		return nil, err
	}
	x.space.dropped.apply(run.GetDiff().GetDropped())
	resumed := x.replay(conversation.Entries())
	s := e.site(work, view)
	if runs.HasSandbox(run.GetSpec()) {
		var stop func()
		brief.Ready, stop = x.start(ctx, s)
		defer stop()
		if x.files.Elsewhere = x.readScratch; resumed {
			brief.Notice = rebuiltNotice
		}
	}
	brief.Tools = x.tools()

	_, err = conversation.Run(ctx, brief)
	failure, unprepared := errors.AsType[setupError](err)
	if unprepared {
		err = failure.stop()
	}
	if unprepared && s.altered() {
		x.outcome.Interruption = &pb.Execution_Replan{Replan: "the plan's image or setup does not work: " + failure.Error()}
	} else if stop := queue.Stopped(ctx, overLimit(err)); stop != nil {
		x.outcome.Interruption = &pb.Execution_Stop{Stop: stop}
	} else if err != nil {
		return nil, err
	}
	// Even when time has run out, the work is kept.
	x.outcome.Scratch, x.outcome.Dropped = x.space.leftBehind(), x.space.dropped.list()
	x.outcome.Changed = slices.ContainsFunc(work.Journal.Entries(), func(entry *pb.Entry) bool {
		return len(entry.GetToolResult().GetChanges())+len(entry.GetToolResult().GetReverted()) > 0
	})
	x.outcome.Changes, err = work.Bus.PutMessage(context.WithoutCancel(ctx), run.GetId(), &pb.ChangeSet{Changes: view.Changes()})
	return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: x.outcome}}, err
}

// replay brings the change set and the steps up to where the conversation is, and reports whether it had begun.
func (x *execution) replay(entries []*pb.Entry) (begun bool) {
	for _, entry := range entries {
		if result := entry.GetToolResult(); result != nil {
			begun = true
			if x.space.replay(result); result.GetStep() != nil {
				x.outcome.Steps = append(x.outcome.Steps, result.GetStep())
			}
		}
	}
	return begun
}

// start opens the sandbox in the background. ready reports, without waiting, if it is known to be lost.
func (x *execution) start(ctx context.Context, s site) (ready func() error, stop func()) {
	ctx, abandon := context.WithCancel(ctx)
	var (
		r      room
		err    error
		opened = make(chan struct{})
	)
	x.way = s.network(ctx, x.work, runs.Hosts(x.work.Run()))
	go func() {
		defer close(opened)
		defer queue.Catch(&err)
		// With a workspace of its own, as the model's first calls may use the job's meanwhile.
		watcher := newWorkspace(s.files, x.space.scope)
		if r, err = s.openForWork(ctx); err == nil {
			if err = watcher.watch(ctx, r.Box); err != nil {
				r.Close()
			}
		}
	}()
	// Nothing changes the view without calling this first.
	x.box = sync.OnceValues(func() (room, error) {
		if <-opened; err != nil {
			return r, err
		}
		x.way.attach(r.Box)
		return r, nil
	})
	ready = func() error {
		select {
		case <-opened:
			if err != nil {
				return err
			}
			return r.Err()
		default:
			return nil
		}
	}
	return ready, func() {
		abandon()
		if <-opened; err == nil {
			r.Close()
		}
		x.way.Close()
	}
}

// readScratch reads a file that is only in the sandbox, such as an installed dependency's.
func (x *execution) readScratch(ctx context.Context, name string) (*pb.Change, error) {
	box, err := x.box()
	if err != nil {
		return nil, err
	}
	file, err := fetch(ctx, box.Box, name, true)
	if err == nil && tree.Deleted(file) {
		return nil, fs.ErrNotExist
	}
	return file, asMistake(err)
}

// asMistake passes on to the model what a healthy sandbox refused.
func asMistake(err error) error {
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return agent.Mistake(refusal)
	}
	return err
}

func (x *execution) tools() (tools []agent.Tool) {
	run := x.work.Run()
	if run.GetSource() != nil {
		tools = x.files.Tools()
	}
	if !runs.ReadOnly(run.GetSpec()) {
		tools = append(tools,
			agent.NewTool("edit_file", "Replace one piece of text in a file. It must occur exactly once.", x.editFile),
			agent.NewTool("write_file", "Create a file, or replace all of one.", x.writeFile),
			agent.NewTool("request_paths", "Ask the user to let you change paths that the plan lacks. You go on after the answer.", x.requestPaths))
	}
	if x.box != nil {
		tools = append(tools, agent.NewTool("run_command", "Run a shell command at the repository's root. Each gets a new shell, with no terminal or input.", x.runCommand))
	}
	return append(tools, agent.NewTool("finish_step", "End the current step.", x.finishStep))
}

type finishArgs struct {
	Outcome string `json:"outcome" enum:"done,replan,task_complete,blocked" description:"done: this step is finished. task_complete: the remaining steps are not needed. replan: the plan is wrong. blocked: only a person can help."`
	Summary string `json:"summary" description:"What you did and found. For replan or blocked, what stands in the way."`
}

// maxReport keeps a run's state small, as each step's report is part of it.
const maxReport = 16 << 10

func (x *execution) finishStep(_ context.Context, args finishArgs) (*pb.ToolResult, error) {
	summary := cmp.Or(strings.TrimSpace(args.Summary), "(no report)")
	if len(summary) > maxReport {
		return nil, agent.Mistakef("the summary is over %d KiB; shorten it", maxReport>>10)
	}
	switch args.Outcome {
	case "replan":
		x.outcome.Interruption = &pb.Execution_Replan{Replan: summary}
	case "blocked":
		x.outcome.Interruption = &pb.Execution_Stop{Stop: &pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED, Reason: summary}}
	case "done", "task_complete":
		if x.conversation.Setback() {
			return nil, agent.Mistakef("the step has not ended, as an earlier call of this reply failed, exited non-zero or named files outside the plan; mend that if it matters, then finish again")
		}
		n := len(x.outcome.GetSteps()) + 1
		step := &pb.StepResult{Number: uint32(n), Summary: summary}
		if x.outcome.Steps = append(x.outcome.Steps, step); args.Outcome == "done" && n < len(x.plan.GetSteps()) {
			result := agent.Text("Step %d is finished. Now step %d: %s", n, n+1, x.plan.GetSteps()[n].GetTitle())
			result.Step = step
			return result, nil
		}
	default:
		return nil, agent.Mistakef("outcome must be done, replan, task_complete or blocked")
	}
	return nil, agent.ErrFinished
}

type requestArgs struct {
	Paths  []string `json:"paths" description:"Files, folders or globs."`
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
	if paths = slices.DeleteFunc(paths, func(name string) bool { return slices.Contains(x.space.scope, name) }); len(paths) == 0 {
		return agent.Text("The plan already covers these paths."), nil
	}
	x.outcome.Interruption = &pb.Execution_Request{Request: &pb.PathRequest{Paths: manifest.WithLocks(paths, x.space.view.Has), Reason: args.Reason}}
	return nil, agent.ErrFinished
}
