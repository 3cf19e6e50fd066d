package docker

import (
	"context"
	"errors"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

// abandonedAfter is how long a container may wait to be started before Sweep removes it.
const abandonedAfter = 30 * time.Second

// Sweep removes this installation's containers that were never started, or
// were left by an engine's crash. Running ones end when their executor does.
// It also removes the prepared images that no run needs any more.
func (e *Engine) Sweep(ctx context.Context) error {
	if err := e.connect(ctx); err != nil {
		return err
	}
	// Not filtered by status, as Podman refuses one that it does not have.
	own := filters.NewArgs(filters.Arg("label", installationLabel+"="+e.Installation))
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: own})
	for _, c := range containers {
		if isLeftOver(c) {
			e.remove(ctx, c.ID)
		}
	}
	return e.unlessDown(ctx, errors.Join(err, e.sweepImages(ctx)))
}

func isLeftOver(c container.Summary) bool {
	switch c.State {
	case container.StateCreated:
		return time.Since(time.Unix(c.Created, 0)) > abandonedAfter
	case container.StateExited, container.StateDead, "stopped": // the last is Podman's
		return true
	}
	return false
}
