package executor

import (
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// maxScratch is how many scratch files are named.
const maxScratch = 100

func (w *workspace) addScratch(d *delta, name string) {
	name = printableName(name)
	if len(w.scratch) < maxScratch && !slices.Contains(w.scratch, name) {
		w.scratch = append(w.scratch, name)
		d.scratch = append(d.scratch, name)
	}
}

// leftBehind is the scratch that has not become work since, as it does when a request for its path is approved.
func (w *workspace) leftBehind() []string {
	return slices.DeleteFunc(slices.Clone(w.scratch), func(name string) bool {
		if dir, isFolder := strings.CutSuffix(name, "/"); isFolder {
			return w.view.Below(dir)
		}
		return w.view.Has(name)
	})
}

// notices tell the model of the work that a command did, and that is not in the change.
func (d *delta) notices() []string {
	var notices []string
	if dropped := d.droppedNotice(); dropped != "" {
		notices = append(notices, dropped)
	}
	if len(d.ignored) > 0 {
		const notice = "[The plan names these files, but git ignores them, so they will not be delivered: "
		notices = append(notices, notice+prose.Some(d.ignored)+".]")
	}
	return notices
}
