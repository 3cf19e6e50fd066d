// Package work carries out an approved plan: it gives the model its tools, and collects what the model changes.
package work

import (
	"context"
	"embed"
	"errors"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = agent.MustPrompts(promptFiles)

const rebuiltNotice = "The sandbox was rebuilt. Your changes within the plan are there. " +
	"Scratch files, installed packages and running processes are gone."

// A Handler does execute jobs.
type Handler struct {
	Model     *model.Client
	Sandboxes environment.Config
}

// An execution is one job's part in carrying out a plan.
type execution struct {
	work         *queue.Work
	conversation *agent.Conversation
	plan         *pb.Plan
	scope        tree.Scope
	// view is the base with the work so far. Only workspace changes it.
	view      *tree.View
	workspace *workspace.Workspace
	files     agent.Files
	// sandbox is nil for a run that has none.
	sandbox *pendingSandbox
	// warnedOfCopies is set once the model has been told that setup may hold a copy of its file.
	warnedOfCopies bool
	outcome        *pb.Execution
}

// Handle runs the model on a view until it has finished the plan or must stop, and returns the change set.
func (h Handler) Handle(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	conversation, err := agent.Open(ctx, work, h.Model)
	if err != nil {
		return nil, err
	}
	run := work.Run()
	facts := agent.Facts{Run: run, View: view, Guidance: work.Record.GetGuidance()}
	brief, err := prompts.Brief("execute", facts)
	if err != nil {
		return nil, err
	}
	brief.Folders = facts.Folders(facts.ExecutorInstructions())
	x := newExecution(work, conversation, view)
	resumed := x.replay(conversation.Entries())
	factory := h.Sandboxes.Factory(work, view)
	if runs.HasSandbox(run.GetSpec()) {
		x.sandbox = startSandbox(ctx, factory, x.scope, runs.Hosts(run))
		defer x.sandbox.close()
		x.files.Elsewhere, x.files.Temp = x.readScratch, true
		brief.Ready = x.sandbox.knownFailure
		if resumed {
			brief.Notice = rebuiltNotice
		}
	}
	brief.Tools = append(x.tools(), facts.SkillTools()...)

	_, err = conversation.Run(ctx, brief)
	if err := x.noteInterruption(ctx, err, factory); err != nil {
		return nil, err
	}
	return x.result(ctx)
}

func newExecution(work *queue.Work, conversation *agent.Conversation, view *tree.View) *execution {
	run, job := work.Run(), work.Job()
	scope := tree.ScopeOf(run)
	x := &execution{
		work:         work,
		conversation: conversation,
		plan:         runs.Plan(run),
		scope:        scope,
		view:         view,
		workspace:    workspace.New(view, scope),
		files:        agent.Files{View: view, Root: run.GetSpec().GetEnvironment().GetWorkspace()},
		outcome:      &pb.Execution{Conversation: append(slices.Clip(job.GetResumes()), job.GetId())},
	}
	x.workspace.InheritDropped(run.GetDiff().GetDropped())
	return x
}

// replay brings the change set and the steps up to where the conversation is, and reports whether it had begun.
// The work that an earlier job handed in is in the view already. It is not laid over that again, as a patch or a merge may have followed.
func (x *execution) replay(entries []*pb.Entry) (begun bool) {
	handedIn := 0
	for i, entry := range entries {
		if entry.GetResult().GetExecution() != nil {
			handedIn = i
		}
	}
	for i, entry := range entries {
		result := entry.GetToolResult()
		if result == nil {
			continue
		}
		begun = true
		if i < handedIn {
			x.workspace.Replay(&pb.ToolResult{Scratch: result.GetScratch()})
		} else {
			x.workspace.Replay(result)
		}
		if result.GetStep() != nil {
			x.outcome.Steps = append(x.outcome.Steps, result.GetStep())
		}
	}
	return begun
}

// noteInterruption records why the conversation ended early, if it did. It returns an error for which the job must be tried again.
func (x *execution) noteInterruption(ctx context.Context, err error, factory environment.Factory) error {
	if failure, setupFailed := errors.AsType[*environment.SetupError](err); setupFailed {
		if factory.Altered() {
			x.outcome.Interruption = &pb.Execution_Replan{Replan: "the plan's image or setup does not work: " + failure.Error()}
			return nil
		}
		err = failure.Stop()
	}
	stop := queue.Stopped(ctx, environment.StopIfOverLimit(err))
	if stop == nil {
		return err
	}
	x.outcome.Interruption = &pb.Execution_Stop{Stop: stop}
	return nil
}

// result stores the change set. Even when time has run out, the work is kept.
func (x *execution) result(ctx context.Context) (*pb.JobResult, error) {
	set := &pb.ChangeSet{Changes: x.view.Changes()}
	stored, err := x.work.Bus.PutMessage(context.WithoutCancel(ctx), x.work.Run().GetId(), set)
	if err != nil {
		return nil, err
	}
	x.outcome.Changes = stored
	x.outcome.Scratch = x.workspace.Scratch()
	x.outcome.Dropped = x.workspace.Dropped()
	x.outcome.Changed = slices.ContainsFunc(x.work.Journal.Entries(), changesFiles)
	return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: x.outcome}}, nil
}

func changesFiles(entry *pb.Entry) bool {
	result := entry.GetToolResult()
	return len(result.GetChanges()) > 0 || len(result.GetReverted()) > 0
}
