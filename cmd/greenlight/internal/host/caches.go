package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/executor"
)

// The folders of a data folder that hold nothing but copies.
const (
	// sourcesName has the archives of sources, and the git repositories that are made from them.
	sourcesName = "sources"
	// localCacheName has what compilers cache in the local sandbox.
	localCacheName = "cache"
	// layersName has what setup changed in pods.
	layersName = "layers"
)

// ClearCaches empties those folders, and counts the bytes. It fails with ErrHeld while a gateway has the data folder.
func ClearCaches(dir string) (freed int64, err error) {
	// Any folder may have one called cache, so a mistyped path must not count as a data folder.
	if !InUse(dir) && !isWorkersFolder(dir) {
		return 0, nil
	}
	held, err := hold(dir)
	if err != nil {
		return 0, err
	}
	defer held.release()
	for _, name := range []string{sourcesName, localCacheName, layersName} {
		cache := filepath.Join(dir, name)
		freed += sizeOf(cache)
		executor.RemoveLocalCache(cache)
		if _, err := os.Lstat(cache); !errors.Is(err, fs.ErrNotExist) {
			return freed, fmt.Errorf("cannot remove %s; check who owns it", cache)
		}
	}
	return freed, nil
}

// isWorkersFolder knows a data folder with no store by the archives in it.
func isWorkersFolder(dir string) bool {
	archives, _ := fs.Glob(os.DirFS(dir), sourcesName+"/*/archive.zip")
	return len(archives) > 0
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // what cannot be read is not counted
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// pruneSources drops this process's copies of the sources that the store has dropped. A gateway does that in its own sweep.
func (h *Host) pruneSources(ctx context.Context) {
	complain := telemetry.Complaint(h.config.Log, "cannot remove old sources; trying again")
	for ctx.Err() == nil {
		complain(h.sources.Prune(ctx))
		_ = bus.Sleep(ctx, sweepInterval)
	}
}
