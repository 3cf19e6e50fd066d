package batches

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

// A watcher shows a batch's progress, and imports its branches.
type watcher struct {
	*batcher
	progress ui.Progress
	// submission is the id of this command's own.
	submission string
	// collected holds the succeeded runs that need nothing more.
	collected   map[string]bool
	toldLowered bool
	// undelivered is why branches could not be imported.
	undelivered error
}

func newWatcher(b *batcher) *watcher {
	return &watcher{
		batcher:    b,
		progress:   ui.Progress{Screen: b.Stderr},
		submission: b.Status.GetSubmissionId(),
		collected:  map[string]bool{},
	}
}

// follow goes on until no run is at work and no task can start.
func (w *watcher) follow(ctx context.Context) error {
	if w.submitted == nil {
		return w.collect(ctx)
	}
	w.progress.Show(&w.Batch)
	for {
		heard := false
		err := client.WithRetries(ctx, func() error {
			err := w.watch(ctx, &heard)
			if heard && isBreak(err) {
				return errBroken
			}
			return cmp.Or(w.client.Failed(), err)
		})
		if errors.Is(err, errBroken) {
			continue
		}
		if err != nil {
			return err
		}
		w.rest(ctx)
		return nil
	}
}

// errBroken is a stream that worked and then ended. The next one has all its tries anew.
var errBroken = errors.New("the stream broke")

// isBreak counts an ended token too, as an OIDC token's file may hold a later one by now.
func isBreak(err error) bool {
	return client.IsTransient(err) || status.Code(err) == codes.Unauthenticated
}

// watch reads one stream, until the batch rests or the stream breaks.
func (w *watcher) watch(ctx context.Context, heard *bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := w.batches.WatchBatch(ctx, &pb.WatchBatchRequest{Name: w.Name, Attend: true})
	if err != nil {
		return err
	}
	for {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		*heard = true
		if err := w.update(ctx, response.GetTasks()); err != nil {
			return err
		}
		if response.GetBatch() == nil {
			continue
		}
		w.Status = response.GetBatch()
		if err := w.collect(ctx); err != nil {
			return err
		}
		w.progress.Show(&w.Batch)
		if w.Status.GetState() != pb.BatchState_BATCH_STATE_WORKING {
			return nil
		}
		if w.Status.GetReason() != "" && w.Status.GetCounts().GetWorking() == 0 {
			w.Stderr.Status(ui.Faint("Waiting, as " + prose.Line(w.Status.GetReason())))
		}
	}
}

func (w *watcher) update(ctx context.Context, changed []*pb.BatchTaskStatus) error {
	for _, update := range changed {
		task := w.submitted[update.GetId()]
		if task == nil { // it is of another client's submission
			continue
		}
		isNew := task.Run == nil && update.GetRun() != nil
		task.Update(update)
		if isNew && !w.toldLowered {
			if err := w.tellLowered(ctx, task); err != nil {
				return err
			}
		}
	}
	return nil
}

// tellLowered names what the operator has not granted. A limit that the budget has set is not the operator's doing.
func (w *watcher) tellLowered(ctx context.Context, task *batch.Task) error {
	response, err := w.client.GetRun(ctx, &pb.GetRunRequest{RunId: task.Run.GetId()})
	if status.Code(err) == codes.NotFound { // it is about to be stored
		return nil
	}
	if err != nil {
		return err
	}
	asked := proto.CloneOf(task.Spec)
	if w.budget.GetCost() > 0 {
		asked.Limits.MaxCost = 0
	}
	if w.budget.GetTokens() > 0 {
		asked.Limits.MaxTokens = 0
	}
	follow.TellLowered(w.App, asked, response.GetRun())
	w.toldLowered = true
	return nil
}

// collect reads the result of each run that has succeeded, and imports its branch.
func (w *watcher) collect(ctx context.Context) error {
	for _, task := range w.Tasks {
		id := task.Run.GetId()
		if task.Run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED || w.collected[id] {
			continue
		}
		response, err := w.client.GetRun(ctx, &pb.GetRunRequest{RunId: id})
		if status.Code(err) == codes.NotFound {
			w.collected[id] = true
			task.Note = "its result has passed its retention"
			continue
		}
		if err != nil {
			return err
		}
		run := response.GetRun()
		w.collected[id] = true
		task.Note = ui.Delivered(run)
		if run.GetBranch() != "" && !source.IsURL(task.Repo) && !checkout.IsImported(ctx, run) {
			err := checkout.ImportInto(ctx, w.App, w.client, run, checkout.Origin(ctx, run))
			w.undelivered = errors.Join(w.undelivered, err)
		}
	}
	return nil
}

// rest says why tasks have not started. With no server none will, so the batch is stopped, which frees their sources.
func (w *watcher) rest(ctx context.Context) {
	reason := w.Status.GetReason()
	if w.Status.GetSubmissionId() != w.submission {
		reason = cmp.Or(reason, "the batch was submitted again without it")
	}
	for _, task := range w.Pending() {
		task.Note = cmp.Or(task.Note, reason)
	}
	if w.Status.GetSettings().GetAttended() {
		// If this fails, the next submission or the batch's retention frees them.
		_, _ = w.batches.StopBatch(ctx, &pb.StopBatchRequest{Name: w.Name, Message: reason, SubmissionId: w.submission})
	}
}
