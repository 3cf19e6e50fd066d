package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
)

const (
	// maxDropped is how many dropped files are named. One entry, which is never withdrawn, stands for the rest.
	maxDropped  = 100
	moreDropped = "and more"
)

// droppedWork is the paths within the plan whose change could not be taken from the sandbox, with the reasons.
// A path stays until a later version of it is taken or the model removes it, so it outlives plans and sandboxes.
type droppedWork map[string]string

// InheritDropped takes over what the run's earlier jobs dropped.
func (w *Workspace) InheritDropped(files []*pb.DroppedFile) { w.dropped.apply(files) }

// Drop records that a planned change to a path could not be kept.
func (w *Workspace) Drop(d *Delta, name string, cause error) { w.dropped.add(d, name, cause) }

// Dropped lists the planned changes that are still missing from the change set.
func (w *Workspace) Dropped() []*pb.DroppedFile { return w.dropped.list() }

// apply takes in what an earlier call or job recorded.
func (w droppedWork) apply(files []*pb.DroppedFile) {
	for _, file := range files {
		if file.GetReason() == "" {
			delete(w, file.GetPath())
		} else {
			w[file.GetPath()] = file.GetReason()
		}
	}
}

func (w droppedWork) has(name string) bool { return w[printableName(name)] != "" }

func (w droppedWork) add(d *Delta, name string, cause error) {
	// Most causes begin with the name.
	reason := strings.TrimLeft(strings.TrimPrefix(cause.Error(), name), ": ")
	file := &pb.DroppedFile{Path: printableName(name), Reason: printableName(strings.TrimPrefix(reason, "is "))}
	if len(w) >= maxDropped && !w.has(name) {
		file = &pb.DroppedFile{Path: moreDropped, Reason: "too many to name"}
	}
	if w[file.GetPath()] != file.GetReason() {
		w[file.GetPath()] = file.GetReason()
		d.dropped = append(d.dropped, file)
	}
}

func (w droppedWork) withdraw(d *Delta, name string) {
	if w.has(name) && name != moreDropped {
		delete(w, printableName(name))
		d.dropped = append(d.dropped, &pb.DroppedFile{Path: printableName(name)})
	}
}

func (w droppedWork) list() []*pb.DroppedFile {
	var files []*pb.DroppedFile
	for _, name := range slices.Sorted(maps.Keys(w)) {
		files = append(files, &pb.DroppedFile{Path: name, Reason: w[name]})
	}
	return files
}

// printableName makes a name that a guest gave fit to store and to show.
func printableName(name string) string { return agent.Printable(fmt.Sprintf("%.500s", name)) }
