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

// findFiltered notes the files that git stores in another form than they have on
// disk, and refuses a checkout that has only the pointers of its LFS files.
func (t *taking) findFiltered(ctx context.Context) error {
	m := &t.manifest
	keys, _ := t.repo.List(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\..*\.(clean|process)$`) // fails when there are none
	for _, key := range keys {
		m.Filters = append(m.Filters, key[len("filter."):strings.LastIndex(key, ".")])
	}
	m.Filters = slices.Compact(m.Filters)
	for _, filter := range m.Filters {
		paths, _ := t.repo.List(ctx, "ls-files", "-z", "--", ":(attr:filter="+filter+")")
		m.Filtered = append(m.Filtered, paths...)
	}
	if slices.Sort(m.Filtered); slices.Contains(m.Filters, "lfs") {
		return nil // pointers are then there by choice, as with lfs.fetchexclude
	}
	paths, err := t.repo.List(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	for _, path := range paths {
		name := filepath.Join(t.repo.Dir, path)
		if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > 1024 {
			continue
		}
		if content, _ := os.ReadFile(name); bytes.HasPrefix(content, []byte(lfsPointer)) {
			return fmt.Errorf("%s is only an LFS pointer; where the repository is checked out, install git-lfs and run `git lfs install`, and in a folder `git lfs pull`", path)
		}
	}
	return err
}
