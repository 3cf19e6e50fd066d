package workspace

import (
	"slices"
	"strings"
)

// maxScratch is how many scratch files are named.
const maxScratch = 100

// AddScratch notes a file that stays in the sandbox, and is not delivered.
func (w *Workspace) AddScratch(d *Delta, name string) {
	name = printableName(name)
	if len(w.scratch) < maxScratch && !slices.Contains(w.scratch, name) {
		w.scratch = append(w.scratch, name)
		d.scratch = append(d.scratch, name)
	}
}

// Scratch is the scratch that has not become work since, as it does when a request for its path is approved.
func (w *Workspace) Scratch() []string {
	return slices.DeleteFunc(slices.Clone(w.scratch), func(name string) bool {
		if dir, isFolder := strings.CutSuffix(name, "/"); isFolder {
			return w.view.Below(dir)
		}
		return w.view.Has(name)
	})
}
