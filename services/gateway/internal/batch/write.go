package batch

import (
	"context"
	"errors"
	"strings"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A Writer appends to the logs of batches, and lets go of what they hold.
type Writer struct {
	Logs  *store.Batches
	Runs  *store.Runs
	Blobs Blobs
}

// append adds an entry to a log as it was read. No entry follows a start until its run is stored,
// so whoever reads the log and then the runs sees all that holds budget.
func (w Writer) append(ctx context.Context, log store.BatchLog, entry *storev1.BatchEntry) error {
	if _, err := w.finishStart(ctx, log); err != nil {
		return err
	}
	return w.Logs.Append(ctx, log, entry)
}

// finishStart stores the run that the newest entry starts, if its writer has not.
// The first state is in the run's own scope. If that is gone, the run was removed or waited too long, and must not be made now.
func (w Writer) finishStart(ctx context.Context, log store.BatchLog) (gone bool, err error) {
	start := log.Newest().GetStart()
	if start == nil {
		return false, nil
	}
	err = w.Runs.Exists(ctx, start.GetRunId())
	if !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	first := new(pb.Record)
	err = w.Blobs.GetMessage(ctx, start.GetFirstState(), first)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return false, w.Runs.CreateFrom(ctx, first)
}

// releaseSources ends a submission's holds on the uploads of some tasks.
func (w Writer) releaseSources(ctx context.Context, submission string, tasks []*storev1.ManifestTask) error {
	released := map[string]bool{"": true}
	for _, task := range tasks {
		if released[task.GetSource()] {
			continue
		}
		if err := w.Blobs.Release(ctx, task.GetSource(), submission); err != nil {
			return err
		}
		released[task.GetSource()] = true
	}
	return nil
}

// removeBefore removes a batch's entries below a sequence, and all that their submissions hold.
func (w Writer) removeBefore(ctx context.Context, id string, end uint64) error {
	return w.Logs.RemoveBefore(ctx, id, end, func(submission *storev1.BatchSubmission) error {
		// The manifest goes last, as the sources are found through it.
		manifest := new(storev1.BatchManifest)
		err := w.Blobs.GetMessage(ctx, submission.GetManifest(), manifest)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := w.releaseSources(ctx, submission.GetId(), manifest.GetTasks()); err != nil {
			return err
		}
		return w.Blobs.Release(ctx, submission.GetManifest().GetScope(), submission.GetId())
	})
}

func stopEntry(reason string) *storev1.BatchEntry {
	return &storev1.BatchEntry{Body: &storev1.BatchEntry_Stop{Stop: &storev1.BatchStop{Reason: reason}}}
}

func refusalEntry(task, reason string) *storev1.BatchEntry {
	refused := &storev1.BatchRefusal{TaskId: task, Reason: shorten(reason)}
	return &storev1.BatchEntry{Body: &storev1.BatchEntry_Refusal{Refusal: refused}}
}

func shorten(reason string) string {
	const maxBytes = 2000
	return strings.ToValidUTF8(reason[:min(len(reason), maxBytes)], "")
}
