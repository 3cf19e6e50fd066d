package tree

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A View is the base with a change set on top. It is not safe for concurrent use.
type View struct {
	Base    *Archive
	changes map[string]*pb.Change
	size    int
}

// NewView lays changes over base.
func NewView(base *Archive, changes []*pb.Change) *View {
	v := &View{Base: base, changes: map[string]*pb.Change{}}
	v.Apply(changes, nil)
	return v
}

// Close releases the base.
func (v *View) Close() { v.Base.Close() }

// Apply records changes, and forgets those of the reverted paths.
func (v *View) Apply(changes []*pb.Change, reverted []string) {
	for _, change := range changes {
		v.size += len(change.GetContent()) - len(v.changes[change.GetPath()].GetContent())
		v.changes[change.GetPath()] = change
	}
	for _, path := range reverted {
		v.size -= len(v.changes[path].GetContent())
		delete(v.changes, path)
	}
}

// Changes returns the change set, sorted by path.
func (v *View) Changes() []*pb.Change {
	return slices.SortedFunc(maps.Values(v.changes), func(a, b *pb.Change) int { return strings.Compare(a.GetPath(), b.GetPath()) })
}

// Size is the bytes in the change set.
func (v *View) Size() int { return v.size }

// Change returns a path's entry in the change set, or nil.
func (v *View) Change(path string) *pb.Change { return v.changes[path] }

// Below reports whether the base or the change set has a path below dir, even a deleted one.
func (v *View) Below(dir string) bool {
	if AnyBelow(v.Base.Paths(), dir) {
		return true
	}
	for path := range v.changes {
		if path != dir && Within(path, dir) {
			return true
		}
	}
	return false
}

// Has reports whether path is a file or a link.
func (v *View) Has(path string) bool {
	if change, changed := v.changes[path]; changed {
		return !Deleted(change)
	}
	return v.Base.Has(path)
}

// Read returns one file. A link is not followed.
func (v *View) Read(path string) (*pb.Change, error) {
	change, changed := v.changes[path]
	switch {
	case !changed:
		return v.Base.Read(path)
	case Deleted(change):
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return change, nil
}

// Text returns a file's content, or "" if it cannot be read.
func (v *View) Text(path string) string {
	file, err := v.Read(path)
	if err != nil {
		return ""
	}
	return string(file.GetContent())
}

// Paths lists the files, sorted.
func (v *View) Paths() []string {
	paths := slices.DeleteFunc(slices.Clone(v.Base.Paths()), func(path string) bool { return !v.Has(path) })
	for path, change := range v.changes {
		if !Deleted(change) && !v.Base.Has(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Deleted reports whether a change removes its path.
func Deleted(change *pb.Change) bool { return change.GetMode() == pb.FileMode_FILE_MODE_DELETED }

// Same reports whether two files have the same mode and bytes.
func Same(a, b *pb.Change) bool {
	return a.GetMode() == b.GetMode() && bytes.Equal(a.GetContent(), b.GetContent())
}

// Binary reports whether content is not text, by git's rule.
func Binary(content []byte) bool {
	const bytesLookedAt = 8000
	start := content[:min(len(content), bytesLookedAt)]
	return bytes.IndexByte(start, 0) >= 0
}

// ValidLink reports whether a link could be made with this target.
func ValidLink(target []byte) bool {
	return len(target) > 0 && len(target) < maxPath && bytes.IndexByte(target, 0) < 0
}
