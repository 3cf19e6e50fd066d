package workspace

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// A walkBudget bounds the entries that a guest can give in one walk, which it could otherwise make endless.
type walkBudget int

func (b *walkBudget) count(entries []*guestv1.Entry) error {
	const roundTripCost, pathBytesPerEntry = 100, 200
	*b += roundTripCost
	for _, entry := range entries {
		*b += walkBudget(1 + len(entry.GetPath())/pathBytesPerEntry)
	}
	if *b > sandbox.MaxEntries {
		return ErrTooManyFiles
	}
	return nil
}

// needsWatching reports whether a folder holds tracked files, or could hold new work.
func (w *Workspace) needsWatching(dir string) bool {
	if tree.InGitDir(dir) {
		return false
	}
	if w.view.Below(dir) {
		return true
	}
	if !w.scope.Reaches(dir) || w.ignored.ignores(dir, true) {
		return false
	}
	return !w.ignored.isToolOutput(dir, true) || w.scope.Names(dir)
}

// Watch takes the sandbox's files as they are, so that Sync reports only later changes.
func (w *Workspace) Watch(ctx context.Context, box *sandbox.Box) error {
	var walk walkBudget
	dirs := []string{"."}
	for len(dirs) > 0 {
		entries, err := box.Scan(ctx, dirs, true)
		if err != nil {
			return err
		}
		if err := walk.count(entries); err != nil {
			return err
		}
		dirs = nil
		for _, entry := range entries {
			name := string(entry.GetPath())
			if entry.GetKind() != guestv1.Kind_KIND_UNREADABLE && w.needsWatching(name) {
				dirs = append(dirs, name)
			}
		}
	}
	return nil
}

// noteUnreadable counts a folder within the plan as dropped, until a scan of the same sandbox reads it again.
func (w *Workspace) noteUnreadable(d *Delta, dirs []string) {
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

// changedFiles lists the files that a scan's entries show may differ, and starts watching the new folders that need it.
func (w *Workspace) changedFiles(ctx context.Context, box *sandbox.Box, entries []*guestv1.Entry, d *Delta) ([]*guestv1.Entry, error) {
	var walk walkBudget
	var files []*guestv1.Entry
	var unreadable []string
	for {
		if err := walk.count(entries); err != nil {
			return nil, err
		}
		found := w.sortEntries(entries, d)
		files = append(files, found.files...)
		unreadable = append(unreadable, found.unreadable...)
		if len(found.newFolders) == 0 {
			break
		}
		var err error
		entries, err = box.Scan(ctx, found.newFolders, false)
		if err != nil {
			return nil, err
		}
	}
	w.noteUnreadable(d, unreadable)
	slices.SortFunc(files, func(a, b *guestv1.Entry) int {
		return cmp.Or(cmp.Compare(syncOrder(a), syncOrder(b)), bytes.Compare(a.GetPath(), b.GetPath()))
	})
	return files, nil
}

// sortedEntries are the entries of one scan, by what must be done about them.
type sortedEntries struct {
	files      []*guestv1.Entry
	newFolders []string
	unreadable []string
}

func (w *Workspace) sortEntries(entries []*guestv1.Entry, d *Delta) (found sortedEntries) {
	for _, entry := range entries {
		name := string(entry.GetPath())
		if tree.InGitDir(name) {
			continue
		}
		switch entry.GetKind() {
		case guestv1.Kind_KIND_UNREADABLE:
			found.unreadable = append(found.unreadable, name)
			continue
		case guestv1.Kind_KIND_FOLDER:
			if w.needsWatching(name) {
				found.newFolders = append(found.newFolders, name)
			} else {
				w.AddScratch(d, name+"/")
			}
			entry.Kind = guestv1.Kind_KIND_ABSENT // any file of that name is gone
		}
		if entry.GetKind() != guestv1.Kind_KIND_ABSENT || w.view.Has(name) {
			found.files = append(found.files, entry)
		} else if !w.view.Base.Has(name) { // a new file that the model has removed again
			w.dropped.withdraw(d, name)
		}
	}
	return found
}

// syncOrder puts deletions first, as they make room for what takes their place, and then the ignore rules, which decide on the rest.
func syncOrder(entry *guestv1.Entry) int {
	switch {
	case entry.GetKind() == guestv1.Kind_KIND_ABSENT:
		return 0
	case path.Base(string(entry.GetPath())) == ".gitignore":
		return 1
	}
	return 2
}
