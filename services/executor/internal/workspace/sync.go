package workspace

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"slices"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// Sync takes in what commands changed within the plan, and undoes what they changed outside it.
func (w *Workspace) Sync(ctx context.Context, box *sandbox.Box, scanned []*guestv1.Entry) (*Delta, error) {
	d := new(Delta)
	entries, err := w.changedFiles(ctx, box, scanned, d)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := w.syncFile(ctx, box, entry, d); err != nil {
			return nil, err
		}
	}
	return d, w.putBack(ctx, box, d.Restored)
}

// syncFile deals with one file that may have changed. An error means that the sandbox broke.
func (w *Workspace) syncFile(ctx context.Context, box *sandbox.Box, entry *guestv1.Entry, d *Delta) error {
	name := string(entry.GetPath())
	file, err := w.fetchIfNeeded(ctx, box, entry)
	_, unreadable := errors.AsType[*sandbox.RefusalError](err)
	if unreadable || errors.Is(err, tree.ErrTooLarge) {
		w.refuse(d, name, err)
		return nil
	}
	if err != nil {
		return err
	}
	known, _ := w.view.Read(name)
	unchanged := tree.Same(known, file) || tree.Deleted(file) && !w.view.Has(name)
	if !unchanged {
		w.offer(d, file)
	}
	return nil
}

// fetchIfNeeded leaves out the content of a new file that is refused by its name, as most of what a build leaves is.
func (w *Workspace) fetchIfNeeded(ctx context.Context, box *sandbox.Box, entry *guestv1.Entry) (*pb.Change, error) {
	name := string(entry.GetPath())
	if entry.GetKind() == guestv1.Kind_KIND_ABSENT {
		return &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_DELETED}, nil
	}
	empty := &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_REGULAR}
	if !w.view.Has(name) && w.Refusal(empty) != nil {
		return empty, nil
	}
	return Fetch(ctx, box, name, false)
}

// offer accepts or refuses a file that a command has changed.
func (w *Workspace) offer(d *Delta, file *pb.Change) {
	if refusal := w.Refusal(file); refusal != nil {
		w.refuse(d, file.GetPath(), refusal)
		return
	}
	w.Accept(d, file)
}

// refuse records a changed path as dropped work, as something to undo, or as scratch.
func (w *Workspace) refuse(d *Delta, name string, refusal error) {
	lost := w.losesWork(name, refusal)
	if lost {
		w.dropped.add(d, name, refusal)
	}
	if w.view.Has(name) {
		d.Restored = append(d.Restored, name)
		if !lost {
			d.Forbidden = append(d.Forbidden, name)
		}
		return
	}
	if lost {
		return
	}
	// Past maxScratch a name is not remembered, so the model may hear of it twice.
	isNews := !slices.Contains(w.scratch, printableName(name))
	if isNews && errors.Is(refusal, tree.ErrOutsidePlan) {
		d.Unplanned = append(d.Unplanned, name)
	} else if isNews && errors.Is(refusal, errIgnored) && w.scope.Names(name) {
		d.ignored = append(d.ignored, name)
	}
	w.AddScratch(d, name)
}

// losesWork reports whether a refusal keeps something out of the result that the plan has asked for.
func (w *Workspace) losesWork(name string, refusal error) bool {
	if errors.Is(refusal, errIgnored) || errors.Is(refusal, errToolOutput) {
		return false
	}
	if tree.CheckPath(name) == nil && w.view.CheckChange(name, tree.Scope{name}) != nil {
		// It is in a submodule or under a filter. Builds write there too, so a folder or a glob is not enough.
		return w.scope.Names(name)
	}
	return w.scope.Allows(name)
}

func (w *Workspace) putBack(ctx context.Context, box *sandbox.Box, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var changes []*pb.Change
	var base []*zip.File
	for _, name := range names {
		if change := w.view.Change(name); change != nil {
			changes = append(changes, change)
		} else {
			base = append(base, w.view.Base.Entry(name))
		}
	}
	if err := Write(ctx, box, changes); err != nil {
		return err
	}
	return box.Unpack(ctx, nil, func(w *tar.Writer) error { return AddBase(w, base, time.Time{}) })
}
