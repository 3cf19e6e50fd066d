package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// maxLeftOut is how many paths a pb.RangeHead names.
const maxLeftOut = 100

// startAtMergeBase turns a snapshot of a range's head into one of its merge base. base is the range's older end.
func (s *snapshot) startAtMergeBase(ctx context.Context, repo git.Repo, base, head string) (fork string, err error) {
	s.rangeBase, s.rangeHead = base, head
	s.options.Ref = s.options.VerifyBase // the branch that checks may compare with
	s.manifest.Branch = ""
	return mergeBase(ctx, repo, base, head)
}

// takeRange gives the range's change to Options.TakeRange, or else encloses it.
func (s *snapshot) takeRange(ctx context.Context) error {
	var object bytes.Buffer
	if err := s.repo.Pipe(ctx, nil, &object, "cat-file", "commit", s.rangeHead); err != nil {
		return err
	}
	treeID, leftOut, err := s.carriedTree(ctx)
	if err != nil {
		return err
	}
	var patch patchBuffer
	err = s.repo.Pipe(ctx, nil, &patch, "diff-tree", "--patch", "--binary", "--find-renames", s.manifest.Base, treeID)
	if err != nil {
		return cmp.Or(patch.tooLarge, err) // git would tell only of a broken pipe
	}
	head := &pb.RangeHead{Object: object.Bytes(), LeftOut: leftOut[:min(len(leftOut), maxLeftOut)]}
	if s.options.TakeRange != nil && s.options.TakeRange(head, patch.data) {
		return nil
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(head)
	if err != nil {
		return err
	}
	if err := writeFile(s.staged(tree.RangeHeadPath), string(encoded)); err != nil {
		return err
	}
	return writeFile(s.staged(tree.PatchPath), string(patch.data))
}

// A difference is one path that a range changes.
type difference struct {
	path             string
	oldMode, newMode string
	oldID            string
}

// carriedTree is the head's tree, with the paths that no change set can hold as they are in the base. It names those too.
func (s *snapshot) carriedTree(ctx context.Context) (treeID string, leftOut []string, err error) {
	index := s.repo.WithIndex(filepath.Join(s.temp, "head.index")).With(plainIndex)
	if _, err := index.Run(ctx, "read-tree", s.rangeHead); err != nil {
		return "", nil, err
	}
	differences, err := s.differences(ctx)
	if err != nil {
		return "", nil, err
	}
	filtered, err := s.filteredAmong(ctx, index, differences)
	if err != nil {
		return "", nil, err
	}
	var submodules []string // each comes before the files that take its place
	var undo strings.Builder
	for _, d := range differences {
		if d.oldMode == modeSubmodule || d.newMode == modeSubmodule {
			submodules = append(submodules, d.path)
		}
		inSubmodule := slices.ContainsFunc(submodules, func(dir string) bool { return tree.Within(d.path, dir) })
		if inSubmodule || filtered[d.path] || tree.CheckPath(d.path) != nil {
			leftOut = append(leftOut, strings.ToValidUTF8(d.path, "?"))
			fmt.Fprintf(&undo, "%s %s\t%s\x00", d.oldMode, d.oldID, d.path) // a mode of zero removes it
		}
	}
	if len(leftOut) == 0 {
		return s.rangeHead, nil, nil
	}
	if _, err := index.Feed(ctx, undo.String(), "update-index", "-z", "--index-info"); err != nil {
		return "", nil, err
	}
	treeID, err = index.Run(ctx, "write-tree", "--missing-ok")
	return treeID, leftOut, err
}

func (s *snapshot) differences(ctx context.Context) (all []difference, err error) {
	fields, err := s.repo.List(ctx, "diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", s.manifest.Base, s.rangeHead)
	if err != nil {
		return nil, err
	}
	for entry := range slices.Chunk(fields, 2) { // ":OLDMODE NEWMODE OLDID NEWID STATUS", and the path
		about := strings.Fields(strings.TrimPrefix(entry[0], ":"))
		all = append(all, difference{path: entry[1], oldMode: about[0], newMode: about[1], oldID: about[2]})
	}
	return all, nil
}

// filteredAmong finds the paths that are under a git filter, in the base or in the head, which index holds.
func (s *snapshot) filteredAmong(ctx context.Context, index git.Repo, differences []difference) (map[string]bool, error) {
	filtered := map[string]bool{}
	var paths strings.Builder
	for _, d := range differences {
		_, filtered[d.path] = slices.BinarySearch(s.manifest.Filtered, d.path)
		paths.WriteString(d.path + "\x00")
	}
	out, err := index.Feed(ctx, paths.String(), "check-attr", "--cached", "-z", "--stdin", "filter")
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) { // the path, "filter", and its name
		if len(fields) == 3 && (fields[2] == "lfs" || slices.Contains(s.manifest.Filters, fields[2])) {
			filtered[fields[0]] = true
		}
	}
	return filtered, err
}

// A patchBuffer takes no more than a gateway would read.
type patchBuffer struct {
	data     []byte
	tooLarge error
}

func (b *patchBuffer) Write(part []byte) (int, error) {
	if len(b.data)+len(part) > tree.MaxFileSize {
		b.tooLarge = fmt.Errorf("the range's patch is over the limit of %d MiB; verify fewer commits at a time", tree.MaxFileSize>>20)
		return 0, b.tooLarge
	}
	b.data = append(b.data, part...)
	return len(part), nil
}
