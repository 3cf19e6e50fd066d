package executor

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"slices"
	"sync"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = agent.MustPrompts(promptFiles)

const rebuiltNotice = "The sandbox was rebuilt. Your changes within the plan are there. " +
	"Scratch files, installed packages and running processes are gone."

// An execution is one job's part in carrying out a plan.
type execution struct {
	work         *queue.Work
	conversation *agent.Conversation
	plan         *pb.Plan
	space        *workspace
	files        agent.Files
	// box waits for the sandbox, which starts while the model writes its first reply.
	box    func() (session, error)
	egress *network
	// warned is set once the model has been told that setup may hold a copy of its file.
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
		work:         work,
		conversation: conversation,
		plan:         runs.Plan(run),
		space:        newWorkspace(view, tree.ScopeOf(run)),
		files:        agent.Files{View: view, Root: run.GetSpec().GetEnvironment().GetWorkspace()},
		outcome:      &pb.Execution{Conversation: append(slices.Clip(work.Job().GetResumes()), work.Job().GetId())},
	}
	brief, err := prompts.Brief("execute", agent.Facts{Run: run, View: view, Guidance: work.Record.GetGuidance()})
	if err != nil {
		return nil, err
	}
	x.space.dropped.apply(run.GetDiff().GetDropped())
	resumed := x.replay(conversation.Entries())
	f := e.factory(work, view)
	if runs.HasSandbox(run.GetSpec()) {
		var stop func()
		brief.Ready, stop = x.start(ctx, f)
		defer stop()
		x.files.Elsewhere = x.readScratch
		if resumed {
			brief.Notice = rebuiltNotice
		}
	}
	brief.Tools = x.tools()

	_, err = conversation.Run(ctx, brief)
	failure, unprepared := errors.AsType[setupError](err)
	if unprepared {
		err = failure.stop()
	}
	if unprepared && f.altered() {
		x.outcome.Interruption = &pb.Execution_Replan{Replan: "the plan's image or setup does not work: " + failure.Error()}
	} else if stop := queue.Stopped(ctx, overLimit(err)); stop != nil {
		x.outcome.Interruption = &pb.Execution_Stop{Stop: stop}
	} else if err != nil {
		return nil, err
	}
	// Even when time has run out, the work is kept.
	x.outcome.Scratch = x.space.leftBehind()
	x.outcome.Dropped = x.space.dropped.list()
	x.outcome.Changed = slices.ContainsFunc(work.Journal.Entries(), func(entry *pb.Entry) bool {
		return len(entry.GetToolResult().GetChanges())+len(entry.GetToolResult().GetReverted()) > 0
	})
	x.outcome.Changes, err = work.Bus.PutMessage(context.WithoutCancel(ctx), run.GetId(), &pb.ChangeSet{Changes: view.Changes()})
	return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: x.outcome}}, err
}

// replay brings the change set and the steps up to where the conversation is, and reports whether it had begun.
func (x *execution) replay(entries []*pb.Entry) (begun bool) {
	for _, entry := range entries {
		result := entry.GetToolResult()
		if result == nil {
			continue
		}
		begun = true
		x.space.replay(result)
		if result.GetStep() != nil {
			x.outcome.Steps = append(x.outcome.Steps, result.GetStep())
		}
	}
	return begun
}

// start opens the sandbox in the background. ready reports, without waiting, if it is known to be lost.
func (x *execution) start(ctx context.Context, f factory) (ready func() error, stop func()) {
	ctx, abandon := context.WithCancel(ctx)
	var (
		sess   session
		err    error
		opened = make(chan struct{})
	)
	x.egress = f.network(ctx, x.work, runs.Hosts(x.work.Run()))
	go func() {
		defer close(opened)
		defer queue.Catch(&err)
		// With a workspace of its own, as the model's first calls may use the job's meanwhile.
		watcher := newWorkspace(f.files, x.space.scope)
		sess, err = f.openForWork(ctx)
		if err != nil {
			return
		}
		err = watcher.watch(ctx, sess.Box)
		if err != nil {
			sess.Close()
		}
	}()
	// Nothing changes the view without calling this first.
	x.box = sync.OnceValues(func() (session, error) {
		<-opened
		if err != nil {
			return sess, err
		}
		x.egress.attach(sess.Box)
		return sess, nil
	})
	ready = func() error {
		select {
		case <-opened:
			if err != nil {
				return err
			}
			return sess.Err()
		default:
			return nil
		}
	}
	stop = func() {
		abandon()
		<-opened
		if err == nil {
			sess.Close()
		}
		x.egress.Close()
	}
	return ready, stop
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
