package agent

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// maxListed is how many lines one listing puts into the conversation.
const maxListed = 200

type listArgs struct {
	Path string `json:"path,omitempty"`
	Glob string `json:"glob,omitempty"`
}

// choose returns the files in a folder that match a glob. A glob with no slash matches names at any depth.
func (f Files) choose(folder, glob string) ([]string, error) {
	dir, err := f.CleanPath(folder)
	if err != nil {
		return nil, err
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, Mistakef("%q is not a valid glob", glob)
	}
	paths := slices.DeleteFunc(f.View.Paths(), func(name string) bool { return dir != "." && !tree.Within(name, dir) })
	if len(paths) == 0 && dir != "." {
		return nil, Mistakef("the repository has no files at %s (ignored and scratch files are not listed or searched)", dir)
	}
	if glob == "" {
		return paths, nil
	}
	matches := func(name string) bool { return doublestar.MatchUnvalidated(glob, name) }
	return slices.DeleteFunc(paths, func(name string) bool {
		return !matches(name) && !matches(path.Base(name)) && !matches(strings.TrimPrefix(name, dir+"/"))
	}), nil
}

func (f Files) listFiles(_ context.Context, args listArgs) (*pb.ToolResult, error) {
	paths, err := f.choose(args.Path, args.Glob)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return Text("No files."), nil
	}
	return Text("%s", Outline(paths, maxListed)), nil
}

// Outline lists sorted paths in at most limit lines. If they are too many, it
// gives folders with counts, from as deep a level as fits.
func Outline(paths []string, limit int) string {
	lines := paths
	deepest := 0
	for _, name := range paths {
		deepest = max(deepest, strings.Count(name, "/"))
	}
	for depth := deepest; depth >= 1 && len(lines) > limit; depth-- {
		folded := fold(paths, depth)
		if len(folded) == 1 { // all in one folder: some names say more than its count
			break
		}
		lines = folded
	}
	if len(lines) > limit {
		lines = append(lines[:limit:limit], fmt.Sprintf("[%d more. Narrow the path or the glob.]", len(lines)-limit))
	}
	return strings.Join(lines, "\n")
}

// fold replaces all that lies below the given number of folders with a count.
func fold(paths []string, depth int) (lines []string) {
	for len(paths) > 0 {
		parts := strings.SplitAfterN(paths[0], "/", depth+1)
		if len(parts) <= depth {
			lines = append(lines, paths[0])
			paths = paths[1:]
			continue
		}
		dir, n := strings.Join(parts[:depth], ""), 1
		for n < len(paths) && strings.HasPrefix(paths[n], dir) {
			n++
		}
		lines = append(lines, fmt.Sprintf("%s (%d files)", dir, n))
		paths = paths[n:]
	}
	return lines
}
