// Package check runs a run's checks in sandboxes that the model has never touched, and stores their output for the verifier.
package check

import (
	"context"
	"errors"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
)

// A Handler does check jobs.
type Handler struct {
	Sandboxes environment.Config
}

// Handle makes the passes that the job orders, and the baseline if that is not yet whole.
func (h Handler) Handle(ctx context.Context, work *queue.Work, base *tree.Archive) (*pb.JobResult, error) {
	orders := work.Job().GetOrders()
	ordered := make([][]*pb.CheckRun, len(orders))
	var tasks []queue.Task
	for i, order := range orders {
		tasks = append(tasks, func(ctx context.Context) (err error) {
			ordered[i], err = h.fulfil(ctx, work, base, order)
			return err
		})
	}
	var baseline *pb.CheckRun
	if work.Run().GetBaseline().GetCutShort() {
		tasks = append(tasks, func(ctx context.Context) (err error) {
			work.Journal.Note(ctx, "running the checks on the base too, for the baseline", false)
			baseline, err = h.Baseline(ctx, work, base, 0)
			return err
		})
	}
	if err := runTasks(ctx, work, tasks); err != nil {
		return nil, err
	}
	passes := slices.Concat(ordered...)
	if baseline != nil {
		passes = append(passes, baseline)
	}
	return Result(passes...), nil
}

// runTasks keeps local sandboxes apart in time, as they share the machine's ports and folders.
func runTasks(ctx context.Context, work *queue.Work, tasks []queue.Task) error {
	if work.Run().GetSpec().GetEnvironment().GetSandbox() != pb.Sandbox_SANDBOX_LOCAL {
		return work.SideBySide(ctx, tasks...)
	}
	for _, task := range tasks {
		if err := task(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Result is that of a job which made some passes.
func Result(passes ...*pb.CheckRun) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Checks{Checks: &pb.Checks{Runs: passes}}}
}

var announcements = map[pb.Purpose]string{
	pb.Purpose_PURPOSE_RERUN:          "running the checks once more, in case a test is flaky or its name varies",
	pb.Purpose_PURPOSE_RESTORED_RERUN: "running the checks once more with the tests as they were, in case one is flaky",
	pb.Purpose_PURPOSE_RESTORED:       "running the checks with the tests and runner settings as they were",
	pb.Purpose_PURPOSE_NEW_TESTS:      "running the new tests without the change",
}

// fulfil makes the pass of one order, and then a new baseline if the pass cannot be compared with the run's.
func (h Handler) fulfil(ctx context.Context, work *queue.Work, base *tree.Archive, order *pb.Order) ([]*pb.CheckRun, error) {
	var set pb.ChangeSet
	if err := work.Bus.GetMessage(ctx, order.GetChanges(), &set); err != nil {
		return nil, err
	}
	if text := announcements[order.GetPurpose()]; text != "" {
		work.Journal.Note(ctx, text, false)
	}
	factory := h.Sandboxes.Factory(work, tree.NewView(base, set.GetChanges()))
	checks := &pb.CheckRun{Purpose: order.GetPurpose(), Tree: work.Run().GetDiff().GetTree(), Image: runs.ImageName(factory.Environment)}
	imageOfBase, err := runInNewSandbox(ctx, work, factory, checks)
	if failure, setupFailed := errors.AsType[*environment.SetupError](err); setupFailed {
		if !factory.HasChanges() && !factory.Altered() { // so the work is not to blame
			return nil, failure.Stop()
		}
		checks.SetupFailure = failure.Error()
		return []*pb.CheckRun{checks}, nil
	}
	if err != nil {
		return nil, err
	}

	// Setup is not reproducible, so a baseline from another prepared image says little about this one.
	known := work.Run().GetBaseline()
	outdated := !known.GetCutShort() && imageOfBase != known.GetPreparedImage() && factory.OnBaselineImage()
	if order.GetPurpose() != pb.Purpose_PURPOSE_WORK || !outdated {
		return []*pb.CheckRun{checks}, nil
	}
	baseline, err := h.Baseline(ctx, work, base, 0)
	if err != nil {
		return nil, err
	}
	return []*pb.CheckRun{checks, baseline}, nil
}

// runInNewSandbox fills in checks, and returns the image that was prepared from the base.
func runInNewSandbox(ctx context.Context, work *queue.Work, factory environment.Factory, checks *pb.CheckRun) (string, error) {
	session, err := factory.Open(ctx)
	if err != nil {
		return "", err
	}
	defer session.Close()
	p := pass{work: work, factory: factory, session: session}
	return session.ImageOfBase, p.run(ctx, checks, 0)
}
