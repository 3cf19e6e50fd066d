package project

import (
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/shell"
	"github.com/greenlight/greenlight/internal/tree"
)

// sampleFolders hold projects that are not tested unless a workspace lists them.
var sampleFolders = []string{"example", "examples", "_examples", "sample", "samples", "template", "templates", "third_party"}

// dataFolders hold what tests read, and copies of dependencies. A manifest there is no project of the repository's.
var dataFolders = []string{"testdata", "fixtures", "__fixtures__", "node_modules", "vendor", "site-packages"}

// hasFolder reports whether any part of a path has one of some names.
func hasFolder(dir string, names []string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool { return slices.Contains(names, name) })
}

// inside reports whether a path is dir or lies below it. The root is ".".
func inside(name, dir string) bool { return dir == "." || tree.Within(name, dir) }

// relative gives a path that is inside dir as it is seen from there.
func relative(name, dir string) string {
	if name == dir {
		return "."
	}
	return strings.TrimPrefix(name, dir+"/")
}

// quote makes a relative path one word of a command, which no program takes for an option.
func quote(name string) string {
	if strings.HasPrefix(name, "-") {
		name = "./" + name
	}
	return shell.Word(name)
}
