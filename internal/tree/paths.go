package tree

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of common file systems, in bytes.
const (
	maxName = 255
	maxPath = 4096
)

// CheckPath refuses what is not a plain path inside the repository.
func CheckPath(path string) error {
	switch {
	case !IsLocal(path):
		return fmt.Errorf("%q is not a path inside the repository; give it from the root, as in src/main.go", path)
	case slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return len(name) > maxName }):
		return fmt.Errorf("%.300q has a name of over 255 bytes", path)
	case InGitDir(path):
		return fmt.Errorf("%q is inside .git, which cannot be changed", path)
	case !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("%q has control characters or is not UTF-8", path)
	}
	return nil
}

// IsLocal reports whether a path is clean, and below the root. A walk up from any other may never end.
func IsLocal(path string) bool {
	return len(path) <= maxPath && !strings.Contains(path, "\x00") &&
		!slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." || name == ".." })
}

// InGitDir reports whether a path has a .git in it, in any letter case. Git
// itself refuses the rarer spellings of some file systems when it makes the tree.
func InGitDir(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if strings.EqualFold(name, ".git") {
			return true
		}
	}
	return false
}

// Parents yields the folders above a path, outermost first, without the root.
func Parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

// Within reports whether file is dir or lies below it.
func Within(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return ok && (rest == "" || rest[0] == '/')
}

// AnyBelow reports whether one of some sorted paths lies below dir.
func AnyBelow(paths []string, dir string) bool {
	i, _ := slices.BinarySearch(paths, dir+"/")
	return i < len(paths) && Within(paths[i], dir)
}
