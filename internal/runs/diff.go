package runs

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Dropped names the work that is not in a diff, with the reasons, or is empty.
func Dropped(diff *pb.Diff) string {
	var files []string
	for _, file := range diff.GetDropped() {
		files = append(files, fmt.Sprintf("%s (%s)", file.GetPath(), file.GetReason()))
	}
	return prose.Line(prose.Some(files))
}

// Lines is how many lines a diff adds and removes.
func Lines(diff *pb.Diff) (added, removed uint32) {
	for _, file := range diff.GetFiles() {
		added += file.GetAdded()
		removed += file.GetRemoved()
	}
	return added, removed
}
