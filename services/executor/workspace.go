package executor

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

var (
	errTooManyFiles = fmt.Errorf("the workspace has over %d changed files and folders that are not ignored", sandbox.MaxEntries)
	errChangeSize   = fmt.Errorf("with it the change is larger than the limit of %d MiB", tree.MaxChangeSetSize>>20)
	errUnreadable   = errors.New("the folder cannot be read, so what changed in it is not known")
	// These mark files that are no work, wherever they are.
	errIgnored = errors.New("ignored by git")
	errLitter  = errors.New("looks like a tool's output, and the plan does not name it")
)

// An allowance bounds the entries that a guest can give in one walk, which it could otherwise make endless.
type allowance int

func (a *allowance) count(entries []*guestv1.Entry) error {
	const roundTripCost, pathBytesPerEntry = 100, 200
	*a += roundTripCost
	for _, entry := range entries {
		*a += allowance(1 + len(entry.GetPath())/pathBytesPerEntry)
	}
	if *a > sandbox.MaxEntries {
		return errTooManyFiles
	}
	return nil
}

// A workspace keeps the change set, and keeps a sandbox's tracked files equal
// to base + change set. Whatever else is in the sandbox is scratch.
type workspace struct {
	view    *tree.View
	scope   tree.Scope
	ignored ignoreRules
	scratch []string
	dropped droppedWork
	// unreadable are the folders that the last scan of this sandbox could not read.
	unreadable []string
}

func newWorkspace(view *tree.View, scope tree.Scope) *workspace {
	return &workspace{view: view, scope: scope, ignored: ignoreRules{view, map[string][]pattern{}}, dropped: droppedWork{}}
}

// A delta is what one tool call did to the workspace.
type delta struct {
	changes           []*pb.Change
	reverted, scratch []string
	// restore is the tracked files whose change was refused.
	restore []string
	// putBack is those of them that the plan keeps from changing, and unplanned is new ones that no plan covers.
	putBack, unplanned []string
	// ignored is new files that a plan names, and git ignores.
	ignored []string
	// dropped is as in pb.ToolResult.
	dropped []*pb.DroppedFile
}

func (d *delta) result(text string) *pb.ToolResult {
	return &pb.ToolResult{Text: text, Changes: d.changes, Reverted: d.reverted, Scratch: d.scratch, Dropped: d.dropped}
}

// replay applies what an earlier worker journalled.
func (w *workspace) replay(result *pb.ToolResult) {
	w.view.Apply(result.GetChanges(), result.GetReverted())
	w.dropped.apply(result.GetDropped())
	for _, name := range result.GetScratch() {
		w.addScratch(new(delta), name)
	}
}

func (w *workspace) tracks(name string) bool { return w.view.Has(name) || w.view.Base.Has(name) }

// refusal says why a file cannot be part of the result as it is, if it cannot.
func (w *workspace) refusal(file *pb.Change) error {
	name := file.GetPath()
	isNew := !w.tracks(name)
	named := w.scope.Names(name)
	switch {
	case isNew && w.ignored.ignores(name, false):
		return fmt.Errorf("%s is %w", name, errIgnored)
	case isNew && !named && (w.ignored.isLitter(name, false) || isCompiled(file.GetContent())):
		return fmt.Errorf("%s %w", name, errLitter)
	}
	if err := w.view.CheckChange(name, w.scope); err != nil || tree.Deleted(file) {
		return err
	}
	if file.GetMode() == pb.FileMode_FILE_MODE_LINK && !tree.ValidLink(file.GetContent()) {
		return fmt.Errorf("%s is a link to nothing that can be named", name)
	}
	replaced := len(w.view.Change(name).GetContent())
	if w.view.Size()-replaced+len(file.GetContent()) > tree.MaxChangeSetSize {
		return fmt.Errorf("%s: %w", name, errChangeSize)
	}
	return w.view.CheckPlace(name)
}

// losesWork reports whether a refusal keeps something out of the result that the plan has asked for.
func (w *workspace) losesWork(name string, refusal error) bool {
	if errors.Is(refusal, errIgnored) || errors.Is(refusal, errLitter) {
		return false
	}
	if tree.CheckPath(name) == nil && w.view.CheckChange(name, tree.Scope{name}) != nil {
		// It is in a submodule or under a filter. Builds write there too, so a folder or a glob is not enough.
		return w.scope.Names(name)
	}
	return w.scope.Allows(name)
}

// accept makes a file part of the change set, or takes it out if it is as in the base again.
func (w *workspace) accept(d *delta, file *pb.Change) {
	name := file.GetPath()
	w.dropped.withdraw(d, name)
	base, _ := w.view.Base.Read(name)
	if tree.Same(base, file) || tree.Deleted(file) && !w.view.Base.Has(name) {
		d.reverted = append(d.reverted, name)
		w.view.Apply(nil, []string{name})
	} else {
		d.changes = append(d.changes, file)
		w.view.Apply([]*pb.Change{file}, nil)
	}
	if path.Base(name) == ".gitignore" {
		clear(w.ignored.patterns)
	}
}

// matters reports whether a folder holds tracked files, or could hold new work.
func (w *workspace) matters(dir string) bool {
	if tree.InGitDir(dir) {
		return false
	}
	if w.view.Below(dir) {
		return true
	}
	if !w.scope.Reaches(dir) || w.ignored.ignores(dir, true) {
		return false
	}
	return !w.ignored.isLitter(dir, true) || w.scope.Names(dir)
}

// watch takes the sandbox's files as they are, so that sync reports only later changes.
func (w *workspace) watch(ctx context.Context, box *sandbox.Box) error {
	var walk allowance
	for dirs := []string{"."}; len(dirs) > 0; {
		entries, err := box.Scan(ctx, dirs, true)
		if err := cmp.Or(err, walk.count(entries)); err != nil {
			return err
		}
		dirs = nil
		for _, entry := range entries {
			name := string(entry.GetPath())
			if entry.GetKind() != guestv1.Kind_KIND_UNREADABLE && w.matters(name) {
				dirs = append(dirs, name)
			}
		}
	}
	return nil
}

// changed lists the files that a scan's entries show may differ, and starts watching new folders that matter.
func (w *workspace) changed(
	ctx context.Context, box *sandbox.Box, entries []*guestv1.Entry, d *delta,
) (files []*guestv1.Entry, err error) {
	var walk allowance
	var unreadable []string
	for {
		if err := walk.count(entries); err != nil {
			return nil, err
		}
		var dirs []string
		for _, entry := range entries {
			name := string(entry.GetPath())
			if tree.InGitDir(name) {
				continue
			}
			if entry.GetKind() == guestv1.Kind_KIND_UNREADABLE {
				unreadable = append(unreadable, name)
				continue
			}
			if entry.GetKind() == guestv1.Kind_KIND_FOLDER {
				if w.matters(name) {
					dirs = append(dirs, name)
				} else {
					w.addScratch(d, name+"/")
				}
				entry.Kind = guestv1.Kind_KIND_ABSENT // as a file
			}
			if entry.GetKind() != guestv1.Kind_KIND_ABSENT || w.view.Has(name) {
				files = append(files, entry)
			} else if !w.view.Base.Has(name) { // a new file that the model has removed again
				w.dropped.withdraw(d, name)
			}
		}
		if len(dirs) == 0 {
			break
		}
		entries, err = box.Scan(ctx, dirs, false)
		if err != nil {
			return nil, err
		}
	}
	w.noteUnreadable(d, unreadable)
	// Deletions make room for what takes their place, and ignore rules decide on the rest.
	rank := func(entry *guestv1.Entry) int {
		if entry.GetKind() == guestv1.Kind_KIND_ABSENT {
			return 0
		} else if path.Base(string(entry.GetPath())) == ".gitignore" {
			return 1
		}
		return 2
	}
	slices.SortFunc(files, func(a, b *guestv1.Entry) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(string(a.GetPath()), string(b.GetPath())))
	})
	return files, nil
}

// noteUnreadable counts a folder within the plan as dropped, until a scan of the same sandbox reads it again.
func (w *workspace) noteUnreadable(d *delta, dirs []string) {
	for _, dir := range w.unreadable {
		if !slices.Contains(dirs, dir) {
			w.dropped.withdraw(d, dir+"/")
		}
	}
	w.unreadable = nil
	for _, dir := range dirs {
		if dir != "." && !w.scope.Reaches(dir) {
			continue
		}
		w.dropped.add(d, dir+"/", errUnreadable)
		if w.dropped.has(dir + "/") {
			w.unreadable = append(w.unreadable, dir)
		}
	}
}

// sync takes in what commands changed within the plan, and undoes what they changed outside it.
func (w *workspace) sync(ctx context.Context, box *sandbox.Box, scanned []*guestv1.Entry) (*delta, error) {
	d := new(delta)
	entries, err := w.changed(ctx, box, scanned, d)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		file := &pb.Change{Path: string(entry.GetPath()), Mode: pb.FileMode_FILE_MODE_DELETED}
		name := file.GetPath()
		if entry.GetKind() != guestv1.Kind_KIND_ABSENT {
			file.Mode = pb.FileMode_FILE_MODE_REGULAR
			// Most of what a build leaves is refused by its name, and need not be fetched.
			if w.view.Has(name) || w.refusal(file) == nil {
				file, err = fetch(ctx, box, name, false)
			}
		}
		_, unreadable := errors.AsType[*sandbox.RefusalError](err)
		if err != nil && !unreadable && !errors.Is(err, tree.ErrTooLarge) {
			return nil, err
		}
		if err == nil {
			known, _ := w.view.Read(name)
			if tree.Same(known, file) || tree.Deleted(file) && !w.view.Has(name) {
				continue
			}
			err = w.refusal(file)
		}
		w.place(d, name, file, err)
		err = nil
	}
	return d, w.putBack(ctx, box, d.restore)
}

// place files a changed path as work, as something to undo, or as scratch.
func (w *workspace) place(d *delta, name string, file *pb.Change, refusal error) {
	if refusal == nil {
		w.accept(d, file)
		return
	}
	lost := w.losesWork(name, refusal)
	if lost {
		w.dropped.add(d, name, refusal)
	}
	if w.view.Has(name) {
		d.restore = append(d.restore, name)
		if !lost {
			d.putBack = append(d.putBack, name)
		}
		return
	}
	if lost {
		return
	}
	// Past maxScratch a name is not remembered, so the model may hear of it twice.
	isNews := !slices.Contains(w.scratch, printableName(name))
	if isNews && errors.Is(refusal, tree.ErrOutsidePlan) {
		d.unplanned = append(d.unplanned, name)
	} else if isNews && errors.Is(refusal, errIgnored) && w.scope.Names(name) {
		d.ignored = append(d.ignored, name)
	}
	w.addScratch(d, name)
}

func (w *workspace) putBack(ctx context.Context, box *sandbox.Box, names []string) error {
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
	if err := write(ctx, box, changes); err != nil {
		return err
	}
	return box.Unpack(ctx, nil, func(w *tar.Writer) error { return addBase(w, base, time.Time{}) })
}

var modes = map[guestv1.Kind]pb.FileMode{
	guestv1.Kind_KIND_REGULAR:    pb.FileMode_FILE_MODE_REGULAR,
	guestv1.Kind_KIND_EXECUTABLE: pb.FileMode_FILE_MODE_EXECUTABLE,
	guestv1.Kind_KIND_LINK:       pb.FileMode_FILE_MODE_LINK,
}

// fetch reads a file from the sandbox. What is not a file comes back as deleted.
func fetch(ctx context.Context, box *sandbox.Box, name string, follow bool) (*pb.Change, error) {
	file, err := box.Read(ctx, name, follow)
	mode, isFile := modes[file.GetKind()]
	switch {
	case err != nil:
		return nil, err
	case !isFile:
		return &pb.Change{Path: name, Mode: pb.FileMode_FILE_MODE_DELETED}, nil
	case max(file.GetSize(), int64(len(file.GetContent()))) > tree.MaxFileSize:
		return nil, fmt.Errorf("%s: %w", name, tree.ErrTooLarge)
	}
	return &pb.Change{Path: name, Mode: mode, Content: file.GetContent()}, nil
}
