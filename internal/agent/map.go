package agent

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// Bounds on the map of the repository.
const (
	maxMapBytes = 2000
	maxMapLines = 60
)

// Map outlines the repository: each folder on a line with its files or, if that is too long, folders with counts.
func (f Facts) Map() string {
	paths := f.View.Paths()
	folders := map[string][]string{}
	for _, name := range paths {
		folder, file := path.Split(name)
		top, _, nested := strings.Cut(name, "/")
		if nested && strings.HasPrefix(top, ".") {
			folder = top + "/"
		}
		folders[folder] = append(folders[folder], file)
	}
	for _, longest := range []int{80, 30, 12} {
		text := folderLines(folders, longest)
		if len(text) <= maxMapBytes {
			return text
		}
	}
	return Outline(paths, maxMapLines)
}

// folderLines gives only a count for a hidden folder, and for one below the root that has more than so many files.
func folderLines(folders map[string][]string, longest int) string {
	var lines []string
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		files := folders[folder]
		switch {
		case folder == "":
			lines = append(lines, strings.Join(files, ", "))
		case len(files) > longest || strings.HasPrefix(folder, "."):
			lines = append(lines, fmt.Sprintf("%s (%s)", folder, prose.Count(len(files), "file")))
		default:
			lines = append(lines, folder+": "+strings.Join(files, ", "))
		}
	}
	return strings.Join(lines, "\n")
}
