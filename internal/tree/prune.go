package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// strayTime is how long a copy stays unused that this store knows nothing of: a download that was cut off, or another store's.
const strayTime = 24 * time.Hour

// scopePrefix begins the names of the empty files that say in which of this store's scopes a cached archive is.
func (c Cache) scopePrefix() string { return "in." + c.Bus.Installation() + "." }

func (c Cache) noteScope(dir string, blob *pb.Blob) error {
	return os.WriteFile(filepath.Join(dir, c.scopePrefix()+blob.GetScope()), nil, 0o600)
}

// Prune removes the copies of the archives that the store no longer has, so that code goes with its last run.
func (c Cache) Prune(ctx context.Context) error {
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var failures []error
	for _, entry := range entries {
		dir := filepath.Join(c.Dir, entry.Name())
		wanted, err := c.wanted(ctx, dir)
		if err == nil && !wanted {
			err = os.RemoveAll(dir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // another process may be pruning too
			failures = append(failures, fmt.Errorf("prune %s: %w", dir, err))
		}
	}
	return errors.Join(failures...)
}

// wanted reports whether a run may still need the archive in a folder.
func (c Cache) wanted(ctx context.Context, dir string) (bool, error) {
	archive, err := os.Stat(filepath.Join(dir, archiveName))
	if errors.Is(err, fs.ErrNotExist) {
		folder, err := os.Stat(dir)
		return err == nil && time.Since(folder.ModTime()) < strayTime, err
	}
	if err != nil {
		return false, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	known := false
	for _, file := range files {
		scope, isNote := strings.CutPrefix(file.Name(), c.scopePrefix())
		if !isNote {
			continue
		}
		known = true
		stored, err := c.Bus.Has(ctx, &pb.Blob{Scope: scope, Sha256: filepath.Base(dir), Size: uint64(archive.Size())})
		if stored || err != nil {
			return stored, err
		}
	}
	if !known {
		return time.Since(archive.ModTime()) < strayTime, nil
	}
	// Opening it sets its time. If that has moved, a new run has brought the same source meanwhile.
	again, err := os.Stat(filepath.Join(dir, archiveName))
	return err == nil && !again.ModTime().Equal(archive.ModTime()), err
}
