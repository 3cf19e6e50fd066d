package docker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
)

// evict removes the oldest prepared images past the limit. The engine keeps those in use.
func (e *Engine) evict(ctx context.Context) {
	prepared, _ := e.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", preparedName))})
	var atMost int64
	for _, one := range prepared {
		atMost += one.Size
	}
	if atMost <= backend.MaxPrepared {
		return
	}
	all, _ := e.api.ImageList(ctx, image.ListOptions{All: true})
	for _, tag := range tagsPast(backend.MaxPrepared, all) {
		_, _ = e.api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true})
	}
}

// tagsPast gives the tags of the prepared images that do not fit in so many bytes. The newest come first, and one always fits.
//
// An image takes up its size less its parent's. That includes the packed copy that the containerd store keeps of each
// layer, which an image's history leaves out. Ancestors that only Greenlight has a use for count too, each once.
func tagsPast(limit int64, all []image.Summary) (tags []string) {
	byID := map[string]image.Summary{}
	var prepared []image.Summary
	for _, one := range all {
		byID[bareID(one.ID)] = one
		if slices.ContainsFunc(familiar(one.RepoTags), isPreparedTag) {
			prepared = append(prepared, one)
		}
	}
	slices.SortStableFunc(prepared, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })

	var total int64
	counted := map[string]bool{}
	for i, one := range prepared {
		for layer := one; layer.ID != "" && !counted[layer.ID] && !isOthers(layer); {
			counted[layer.ID] = true
			parent := byID[bareID(layer.ParentID)]
			total += max(0, layer.Size-parent.Size)
			layer = parent
		}
		if total > limit && i > 0 {
			tags = append(tags, slices.DeleteFunc(familiar(one.RepoTags), func(tag string) bool { return !isPreparedTag(tag) })...)
		}
	}
	return tags
}

// isOthers reports whether an image would be there without Greenlight.
func isOthers(one image.Summary) bool {
	if slices.ContainsFunc(familiar(one.RepoTags), isPreparedTag) {
		return false
	}
	isName := func(name string) bool { return !strings.HasPrefix(name, "<none>") }
	return slices.ContainsFunc(slices.Concat(one.RepoTags, one.RepoDigests), isName)
}

// bareID is an id as Podman gives that of a parent.
func bareID(id string) string { return strings.TrimPrefix(id, "sha256:") }
