package hunks

import (
	"path"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// maxRenamed is how many deleted files are held against the new ones.
const maxRenamed = 200

// findRenames gives, for each new file that shares most of its lines with a deleted one, the path of that.
func findRenames(base *tree.View, changes []*pb.Change) map[string]string {
	deleted := map[string]map[string]bool{}
	for _, change := range changes {
		if tree.Deleted(change) && len(deleted) < maxRenamed && sizeOf(base, change.GetPath()) <= maxFile {
			deleted[change.GetPath()] = lineSet(base.Text(change.GetPath()))
		}
	}
	renames := map[string]string{}
	for _, change := range changes {
		name := change.GetPath()
		if len(deleted) == 0 || base.Has(name) || len(change.GetContent()) > maxFile {
			continue
		}
		lines := lineSet(string(change.GetContent()))
		best := 0.5
		for old, oldLines := range deleted {
			share := shared(oldLines, lines)
			if path.Ext(old) == path.Ext(name) && (share > best || share == best && old < renames[name]) {
				best, renames[name] = share, old
			}
		}
		delete(deleted, renames[name])
	}
	return renames
}

func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(text) {
		set[strings.TrimSpace(line)] = true
	}
	delete(set, "")
	return set
}

// shared is the part of the larger set that is in the other too.
func shared(a, b map[string]bool) float64 {
	both := 0
	for line := range a {
		if b[line] {
			both++
		}
	}
	return float64(both) / float64(max(len(a), len(b), 1))
}
