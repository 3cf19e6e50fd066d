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
func (work droppedWork) apply(files []*pb.DroppedFile) {
	for _, file := range files {
		if file.GetReason() == "" {
			delete(work, file.GetPath())
		} else {
			work[file.GetPath()] = file.GetReason()
		}
	}
}

func (work droppedWork) has(name string) bool { return work[printableName(name)] != "" }

func (work droppedWork) add(d *Delta, name string, cause error) {
	// Most causes begin with the name.
	reason := strings.TrimLeft(strings.TrimPrefix(cause.Error(), name), ": ")
	file := &pb.DroppedFile{Path: printableName(name), Reason: printableName(strings.TrimPrefix(reason, "is "))}
	if len(work) >= maxDropped && !work.has(name) {
		file = &pb.DroppedFile{Path: moreDropped, Reason: "too many to name"}
	}
	if work[file.GetPath()] != file.GetReason() {
		work[file.GetPath()] = file.GetReason()
		d.dropped = append(d.dropped, file)
	}
}

func (work droppedWork) withdraw(d *Delta, name string) {
	if work.has(name) && name != moreDropped {
		delete(work, printableName(name))
		d.dropped = append(d.dropped, &pb.DroppedFile{Path: printableName(name)})
	}
}

func (work droppedWork) list() []*pb.DroppedFile {
	var files []*pb.DroppedFile
	for _, name := range slices.Sorted(maps.Keys(work)) {
		files = append(files, &pb.DroppedFile{Path: name, Reason: work[name]})
	}
	return files
}

// printableName makes a name that a guest gave fit to store and to show.
func printableName(name string) string { return agent.Printable(fmt.Sprintf("%.500s", name)) }
