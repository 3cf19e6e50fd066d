package tree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

const (
	archiveName = "archive.zip"
	cacheSize   = 8 << 30
)

// A Cache keeps source archives on this machine's disk. It holds no truth, and
// may be shared by processes or deleted between them.
type Cache struct {
	Dir string
	Bus *bus.Bus
}

// View opens a run's base with a stored change set on top. Close it after use.
func (c Cache) View(ctx context.Context, source *pb.Source, changes *pb.Blob) (*View, error) {
	var set pb.ChangeSet
	if err := c.Bus.GetMessage(ctx, changes, &set); err != nil {
		return nil, err
	}
	base, err := c.Open(ctx, source.GetArchive())
	if err != nil {
		return nil, err
	}
	return NewView(base, set.GetChanges()), nil
}

// Open returns an archive, downloading it if need be. A nil blob gives an empty one.
func (c Cache) Open(ctx context.Context, blob *pb.Blob) (*Archive, error) {
	if blob == nil {
		return &Archive{}, nil
	}
	dir := filepath.Join(c.Dir, blob.GetSha256())
	name := filepath.Join(dir, archiveName)
	err := os.Chtimes(name, time.Time{}, time.Now())
	if errors.Is(err, fs.ErrNotExist) {
		c.evict()
		err = c.download(ctx, blob, name)
	}
	if err != nil {
		return nil, err
	}
	if err := c.noteScope(dir, blob); err != nil {
		return nil, err
	}
	archive, err := OpenArchive(name)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	archive.Dir = dir
	return archive, nil
}

func (c Cache) download(ctx context.Context, blob *pb.Blob, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(name), "draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(c.Bus.Get(ctx, blob, draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

// evict removes the archives that were opened longest ago, but none from the last hour.
func (c Cache) evict() {
	type cached struct {
		dir string
		fs.FileInfo
	}
	var all []cached
	entries, _ := os.ReadDir(c.Dir)
	for _, entry := range entries {
		dir := filepath.Join(c.Dir, entry.Name())
		if info, err := os.Stat(filepath.Join(dir, archiveName)); err == nil {
			all = append(all, cached{dir, info})
		}
	}
	slices.SortFunc(all, func(a, b cached) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	var total int64
	for _, archive := range all {
		total += archive.Size()
		if total > cacheSize && time.Since(archive.ModTime()) > time.Hour {
			_ = os.RemoveAll(archive.dir) // the next eviction tries again
		}
	}
}
