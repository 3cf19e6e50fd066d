package tree

import (
	"errors"
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Limits, in bytes. A change set is held in memory; an archive never is.
const (
	MaxArchiveSize   = 4 << 30
	MaxFileSize      = 64 << 20
	MaxChangeSetSize = 256 << 20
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
