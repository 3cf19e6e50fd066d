package source

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const lfsPointer = "version https://git-lfs.github.com/spec/"

// maxLFSPointer is the most bytes that a pointer file has.
const maxLFSPointer = 1024

// findFiltered notes the files that git stores in another form than they have on
// disk, and refuses a checkout that has only the pointers of its LFS files.
func (s *snapshot) findFiltered(ctx context.Context) error {
	m := &s.manifest
	keys, _ := s.repo.List(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\..*\.(clean|process)$`) // fails when there are none
	for _, key := range keys {
		m.Filters = append(m.Filters, key[len("filter."):strings.LastIndex(key, ".")])
	}
	m.Filters = slices.Compact(m.Filters)
	for _, filter := range m.Filters {
		paths, _ := s.repo.List(ctx, "ls-files", "-z", "--", ":(attr:filter="+filter+")")
		m.Filtered = append(m.Filtered, paths...)
	}
	slices.Sort(m.Filtered)
	if slices.Contains(m.Filters, "lfs") {
		return nil // pointers are then there by choice, as with lfs.fetchexclude
	}
	paths, err := s.repo.List(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	for _, path := range paths {
		name := filepath.Join(s.repo.Dir, path)
		info, err := os.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxLFSPointer {
			continue
		}
		content, _ := os.ReadFile(name)
		if bytes.HasPrefix(content, []byte(lfsPointer)) {
			return fmt.Errorf("%s is only an LFS pointer; where the repository is checked out, "+
				"install git-lfs and run `git lfs install`, and in a folder `git lfs pull`", path)
		}
	}
	return err
}
