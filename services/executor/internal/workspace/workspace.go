// Package workspace keeps a job's change set and a sandbox's files in step, within what the plan allows.
package workspace

import (
	"errors"
	"fmt"
	"path"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

var (
	// ErrTooManyFiles means that a scan was given up.
	ErrTooManyFiles = fmt.Errorf("the workspace has over %d changed files and folders that are not ignored", sandbox.MaxEntries)
	// ErrChangeSize refuses a file that the change set has no room for.
	ErrChangeSize = fmt.Errorf("with it the change is larger than the limit of %d MiB", tree.MaxChangeSetSize>>20)
	errUnreadable = errors.New("the folder cannot be read, so what changed in it is not known")
	// These mark files that are no work, wherever they are.
	errIgnored    = errors.New("ignored by git")
	errToolOutput = errors.New("looks like a tool's output, and the plan does not name it")
)

// A Workspace keeps the change set, and keeps a sandbox's tracked files equal
// to base + change set. Whatever else is in the sandbox is scratch.
type Workspace struct {
	view    *tree.View
	scope   tree.Scope
	ignored ignoreRules
	scratch []string
	dropped droppedWork
	// unreadable are the folders that the last scan of this sandbox could not read.
	unreadable []string
}

// New returns a workspace that changes view, in the paths of scope alone.
func New(view *tree.View, scope tree.Scope) *Workspace {
	return &Workspace{view: view, scope: scope, ignored: ignoreRules{view, map[string][]pattern{}}, dropped: droppedWork{}}
}

// Replay applies what an earlier worker journalled.
func (w *Workspace) Replay(result *pb.ToolResult) {
	w.view.Apply(result.GetChanges(), result.GetReverted())
	w.dropped.apply(result.GetDropped())
	for _, name := range result.GetScratch() {
		w.AddScratch(new(Delta), name)
	}
}

// Tracks reports whether a path is in the base or in the change set.
func (w *Workspace) Tracks(name string) bool { return w.view.Has(name) || w.view.Base.Has(name) }

// Refusal says why a file cannot be part of the result as it is, if it cannot.
func (w *Workspace) Refusal(file *pb.Change) error {
	name := file.GetPath()
	isNew := !w.Tracks(name)
	named := w.scope.Names(name)
	switch {
	case isNew && w.ignored.ignores(name, false):
		return fmt.Errorf("%s is %w", name, errIgnored)
	case isNew && !named && (w.ignored.isToolOutput(name, false) || isCompiled(file.GetContent())):
		return fmt.Errorf("%s %w", name, errToolOutput)
	}
	if err := w.view.CheckChange(name, w.scope); err != nil {
		return err
	}
	if tree.Deleted(file) {
		return nil
	}
	if file.GetMode() == pb.FileMode_FILE_MODE_LINK && !tree.ValidLink(file.GetContent()) {
		return fmt.Errorf("%s is a link to nothing that can be named", name)
	}
	replaced := len(w.view.Change(name).GetContent())
	if w.view.Size()-replaced+len(file.GetContent()) > tree.MaxChangeSetSize {
		return fmt.Errorf("%s: %w", name, ErrChangeSize)
	}
	return w.view.CheckPlace(name)
}

// Accept makes a file part of the change set, or takes it out if it is as in the base again.
func (w *Workspace) Accept(d *Delta, file *pb.Change) {
	name := file.GetPath()
	w.dropped.withdraw(d, name)
	base, _ := w.view.Base.Read(name)
	if tree.Same(base, file) || tree.Deleted(file) && !w.view.Base.Has(name) {
		d.reverted = append(d.reverted, name)
		w.view.Apply(nil, []string{name})
	} else {
		d.Changes = append(d.Changes, file)
		w.view.Apply([]*pb.Change{file}, nil)
	}
	if path.Base(name) == ".gitignore" {
		clear(w.ignored.patterns)
	}
}
