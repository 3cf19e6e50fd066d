package delivery

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// fileModes are by git's word for each. A submodule has none, as no change set can hold one.
var fileModes = map[string]pb.FileMode{
	"000000": pb.FileMode_FILE_MODE_DELETED,
	"100644": pb.FileMode_FILE_MODE_REGULAR,
	"100755": pb.FileMode_FILE_MODE_EXECUTABLE,
	"120000": pb.FileMode_FILE_MODE_LINK,
}

// changesOf is the reverse of writeTree: how a tree differs from the base, with each file as the user's checkout would have it.
func (r repository) changesOf(ctx context.Context, treeID string) ([]*pb.Change, error) {
	fields, err := r.List(ctx, "diff-tree", "-r", "-z", "--raw", r.base.Manifest.Base, treeID)
	if err != nil {
		return nil, err
	}
	var changes, present []*pb.Change
	for entry := range slices.Chunk(fields, 2) { // ":OLDMODE NEWMODE OLDID NEWID STATUS", and the path
		mode, known := fileModes[strings.Fields(entry[0])[1]]
		if !known {
			return nil, fmt.Errorf("%w: %q is a submodule, which cannot be changed", errRefused, entry[1])
		}
		if err := tree.CheckPath(entry[1]); err != nil {
			return nil, fmt.Errorf("%w: %w", errRefused, err)
		}
		change := &pb.Change{Path: entry[1], Mode: mode}
		changes = append(changes, change)
		if !tree.Deleted(change) {
			present = append(present, change)
		}
	}
	if err := r.checkSizes(ctx, treeID, present); err != nil {
		return nil, err
	}
	dir, err := r.checkOut(ctx, treeID, present)
	if err != nil {
		return nil, err
	}
	return changes, readContents(dir, present)
}

// checkOut writes some files of a tree to a new folder, with the user's line endings.
func (r repository) checkOut(ctx context.Context, treeID string, files []*pb.Change) (dir string, err error) {
	dir, err = os.MkdirTemp(r.Dir, "checkout")
	if err != nil {
		return "", err
	}
	checkout := r.namedIndex("checkout").With("GIT_WORK_TREE=" + dir)
	checkout.Dir = dir
	if _, err := checkout.Run(ctx, "read-tree", treeID); err != nil {
		return "", err
	}
	var paths strings.Builder
	for _, file := range files {
		paths.WriteString(file.GetPath() + "\x00")
	}
	autoCRLF := "core.autocrlf=" + cmp.Or(r.base.Manifest.AutoCRLF, "false")
	_, err = checkout.Feed(ctx, paths.String(), "-c", autoCRLF, "checkout-index", "-z", "--stdin")
	return dir, err
}

// readContents fills in the files' bytes, or the links' targets.
func readContents(dir string, files []*pb.Change) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var total changeSetSize // line endings may have made the files larger than their blobs
	for _, file := range files {
		info, err := root.Lstat(file.GetPath())
		if err != nil {
			return err
		}
		if err := total.add(file.GetPath(), uint64(info.Size())); err != nil {
			return err
		}
		file.Content, err = readContent(root, file)
		if err != nil {
			return err
		}
	}
	return nil
}

func readContent(root *os.Root, file *pb.Change) ([]byte, error) {
	if file.GetMode() != pb.FileMode_FILE_MODE_LINK {
		return root.ReadFile(file.GetPath())
	}
	target, err := root.Readlink(file.GetPath())
	return []byte(target), err
}
