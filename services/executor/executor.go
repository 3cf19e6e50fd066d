// Package executor is the service that owns every sandbox. It runs setup and
// the checks, and carries out approved plans.
package executor

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

// maxCheckOutput is how much of each check's output a run keeps.
const maxCheckOutput = 16 << 10

// An Executor handles the jobs of its queue.
type Executor struct {
	Model   *model.Client
	Sources tree.Cache
	// Backends are those that the operator allows.
	Backends map[pb.Sandbox]sandbox.Backend
	// Networks are addresses that sandboxes may reach although they are not public.
	Networks []netip.Prefix
}

// Handle runs the baseline, a plan, or the checks.
func (e Executor) Handle(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	view, err := e.Sources.View(ctx, work.Run().GetSource(), work.Record.GetChanges())
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_EXECUTE {
		return e.execute(ctx, work, view)
	}
	return e.check(ctx, work, view)
}

// check runs every check in a sandbox that the model has never touched.
func (e Executor) check(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	box, release, err := e.open(ctx, work, view.Base, view.Changes())
	if err != nil {
		return nil, err
	}
	defer release()
	spec := work.Run().GetSpec()
	checks := &pb.CheckRun{Tree: work.Run().GetDiff().GetTree(), PreparedImage: box.Image}
	for _, command := range spec.GetChecks() {
		work.Journal.Note(ctx, "running "+command, true)
		started := time.Now()
		exit, err := box.Exec(ctx, command, spec.GetLimits().GetCommandTimeout().AsDuration(), maxCheckOutput)
		if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
			return nil, queue.Stop(pb.Cause_CAUSE_SETUP, "the check `%s` cannot start: %v", command, refusal)
		}
		if err != nil {
			return nil, err
		}
		checks.Results = append(checks.Results, &pb.CheckResult{
			Command: command, ExitCode: exit.GetCode(), TimedOut: exit.GetTimedOut(), OutOfMemory: exit.GetOutOfMemory(),
			Output: agent.Printable(string(exit.GetOutput())), Time: durationpb.New(time.Since(started)),
		})
	}
	return &pb.JobResult{Value: &pb.JobResult_Check{Check: checks}}, nil
}
