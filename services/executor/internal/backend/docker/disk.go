package docker

import (
	"archive/tar"
	"context"
	"time"

	"github.com/docker/docker/api/types/mount"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// watchDisk ends a sandbox that has written too much. Few file systems let the engine set a quota, so the
// engine is asked to measure, and never for more than a tenth of the time. The guest's word would be worth nothing.
func (e *Engine) watchDisk(ctx context.Context, box *sandbox.Box, id string) {
	const shortestWait, longestWait = 2 * time.Second, time.Minute
	ctx, stop := context.WithCancel(ctx)
	go func() {
		<-box.Ended()
		stop() // the engine does not remove a container that it is reading
	}()
	wait := shortestWait
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		started := time.Now()
		if e.written(ctx, id) > e.Limits.Disk {
			box.End(backend.OverDisk(e.Limits.Disk))
			return
		}
		wait = min(max(shortestWait, 10*time.Since(started)), longestWait)
	}
}

// written is the size of a container's own layer and of its image's VOLUMEs, as far as they can be measured.
func (e *Engine) written(ctx context.Context, id string) (size int64) {
	found, _, err := e.api.ContainerInspectWithRaw(ctx, id, true)
	if err != nil {
		return 0
	}
	if found.SizeRw != nil {
		size = *found.SizeRw
	}
	for _, mounted := range found.Mounts {
		if mounted.Type == mount.TypeVolume {
			size += e.folderSize(ctx, id, mounted.Destination, e.Limits.Disk-size)
		}
	}
	return size
}

// folderSize adds up a copy of a container's folder, and stops once that is past a size.
// The engine's own figure for a volume comes only with that of every other volume, which can take minutes.
func (e *Engine) folderSize(ctx context.Context, id, folder string, enough int64) (size int64) {
	content, _, err := e.api.CopyFromContainer(ctx, id, folder)
	if err != nil {
		return 0
	}
	defer content.Close()
	archive := tar.NewReader(content)
	for size <= enough {
		file, err := archive.Next()
		if err != nil {
			break
		}
		size += file.Size
	}
	return size
}
