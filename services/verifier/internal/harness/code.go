package harness

import (
	"path"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// IsTest reports whether a changed file holds nothing but tests, or what only they use.
func (s Split) IsTest(spec *pb.RunSpec, change *pb.Change) bool {
	name := change.GetPath()
	holdsBoth := path.Ext(name) == ".rs" || strings.Contains(string(change.GetContent()), "import.meta.vitest")
	return isTestPath(spec, name) || slices.Contains(s.Tests, name) && !holdsBoth
}
