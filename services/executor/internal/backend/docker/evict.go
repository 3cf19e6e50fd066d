package docker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
)

// evict removes the oldest prepared images past the limit. Docker keeps those in use.
func (e *Engine) evict(ctx context.Context) {
	images, _ := e.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", preparedName))})
	slices.SortFunc(images, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })
	var atMost, total int64
	for _, prepared := range images {
		atMost += prepared.Size
	}
	if atMost <= maxPrepared {
		return
	}
	for i, prepared := range images {
		layers, _ := e.api.ImageHistory(ctx, prepared.ID)
		if len(layers) > 0 {
			total += layers[0].Size
		}
		if total > maxPrepared && i > 0 {
			for _, tag := range prepared.RepoTags {
				if strings.HasPrefix(tag, preparedName+":") {
					_, _ = e.api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true})
				}
			}
		}
	}
}
