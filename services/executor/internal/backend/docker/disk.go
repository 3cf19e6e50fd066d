package docker

import (
	"context"
	"fmt"
	"time"

	"github.com/docker/go-units"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// watchDisk ends a sandbox that has written too much. Few file systems let the engine set a quota, so the
// engine is asked to measure, and never for more than a tenth of the time. The guest's word would be worth nothing.
func (e *Engine) watchDisk(ctx context.Context, box *sandbox.Box, id string) {
	const shortestWait, longestWait = 2 * time.Second, time.Minute
	wait := shortestWait
	for {
		select {
		case <-box.Ended():
			return
		case <-time.After(wait):
		}
		started := time.Now()
		found, _, err := e.api.ContainerInspectWithRaw(ctx, id, true)
		if err == nil && found.SizeRw != nil && *found.SizeRw > e.Limits.Disk {
			box.End(fmt.Errorf("%w of %s, which the operator sets with --disk", sandbox.ErrDisk, units.BytesSize(float64(e.Limits.Disk))))
			return
		}
		wait = min(max(shortestWait, 10*time.Since(started)), longestWait)
	}
}
