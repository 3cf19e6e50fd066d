package tree

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Limits, in bytes. A change set is held in memory; an archive never is.
const (
	MaxArchiveSize   = 4 << 30
	MaxFileSize      = 64 << 20
	MaxChangeSetSize = 256 << 20
)

// The limits of common file systems, in bytes.
const (
	maxName = 255
	maxPath = 4096
)

// ErrTooLarge means that a file is over MaxFileSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB for a file that is read or changed", MaxFileSize>>20)

// Check holds the view's change set to every rule.
func (v *View) Check(scope Scope) error {
	var size int
	for _, change := range v.Changes() {
		path := change.GetPath()
		if err := v.CheckChange(path, scope); err != nil {
			return err
		}
		size += len(change.GetContent())
		if size > MaxChangeSetSize {
			return fmt.Errorf("with %s the change is larger than the limit of %d MiB", path, MaxChangeSetSize>>20)
		}
		switch change.GetMode() {
		case pb.FileMode_FILE_MODE_DELETED:
			continue
		case pb.FileMode_FILE_MODE_REGULAR, pb.FileMode_FILE_MODE_EXECUTABLE, pb.FileMode_FILE_MODE_LINK:
		default:
			return fmt.Errorf("%s has no valid mode", path)
		}
		if change.GetMode() == pb.FileMode_FILE_MODE_LINK && !ValidLink(change.GetContent()) {
			return fmt.Errorf("%s is a link with no valid target", path)
		}
		if err := v.CheckPlace(path); err != nil {
			return err
		}
	}
	return nil
}

// ErrOutsidePlan means that no approved plan covers a path.
var ErrOutsidePlan = errors.New("outside the approved plan")

// CheckChange says why path may not differ from the base, if it may not.
func (v *View) CheckChange(path string, scope Scope) error {
	if err := CheckPath(path); err != nil {
		return err
	}
	for _, submodule := range v.Base.Manifest.Submodules {
		if Within(path, submodule) {
			return fmt.Errorf("%s is in the submodule %s, which is another repository and cannot be changed from this one", path, submodule)
		}
	}
	if _, filtered := slices.BinarySearch(v.Base.Manifest.Filtered, path); filtered {
		return fmt.Errorf("%s is stored through a git filter such as LFS, "+
			"which only the user's machine can run, so it cannot be changed", path)
	}
	if !scope.Allows(path) {
		return fmt.Errorf("%s is %w", path, ErrOutsidePlan)
	}
	return nil
}

// CheckPlace refuses a file that would be written through a link, below
// another file, or over a folder.
func (v *View) CheckPlace(path string) error {
	for dir := range Parents(path) {
		if v.Has(dir) {
			return fmt.Errorf("%s would be written through %s, which is a file or a link", path, dir)
		}
	}
	paths := v.Base.Paths()
	first, _ := slices.BinarySearch(paths, path+"/")
	for _, below := range paths[first:] {
		if !Within(below, path) {
			break
		}
		if v.Has(below) {
			return fmt.Errorf("%s is a folder", path)
		}
	}
	return nil
}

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

// Litter is what tools leave behind, in gitignore form. It is never taken for
// work, even in a repository that does not ignore it.
var Litter = []string{
	"__pycache__/", "*.pyc", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/",
	".tox/", ".venv/", ".coverage", "node_modules/", ".gradle/", "/target/", ".DS_Store",
}

// InTarget reports whether a path lies in the folder where Cargo or Maven builds a project.
func InTarget(path string, exists func(string) bool) bool {
	for dir := range Parents(path) {
		project, found := strings.CutSuffix(dir, "/target")
		if found && (exists(project+"/Cargo.toml") || exists(project+"/pom.xml")) {
			return true
		}
	}
	return false
}
