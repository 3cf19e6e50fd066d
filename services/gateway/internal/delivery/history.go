package delivery

import (
	"context"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// A History is the commits that came with a source. That is only the recent ones, so "no" may also mean "too long ago".
type History struct {
	// Tip is the source's base.
	Tip     string
	parents map[string][]string
	// shallow are the commits whose parents were left behind.
	shallow []string
}

func readHistory(ctx context.Context, sources tree.Cache, pinned *pb.Source) (history History, err error) {
	err = withRepository(ctx, sources, pinned, func(repo repository) error {
		history, err = repo.history(ctx)
		return err
	})
	return history, err
}

func (r repository) history(ctx context.Context) (History, error) {
	h := History{Tip: r.base.Manifest.Base, parents: map[string][]string{}}
	listed, err := r.Run(ctx, "rev-list", "--parents", h.Tip)
	if err != nil {
		return h, err
	}
	for line := range strings.Lines(listed) {
		ids := strings.Fields(line)
		h.parents[ids[0]] = ids[1:]
	}
	if !r.base.Has(tree.ShallowPath) {
		return h, nil
	}
	shallow, err := r.base.Read(tree.ShallowPath)
	h.shallow = strings.Fields(string(shallow.GetContent()))
	return h, err
}

// Has reports whether a commit is the tip, or one of its ancestors.
func (h History) Has(commit string) bool {
	_, found := h.parents[commit]
	return found
}

// Contains reports whether commit is in the history, and is or descends from one of some others.
func (h History) Contains(commit string, anyOf ...string) bool {
	reached := h.reachable(commit)
	return slices.ContainsFunc(anyOf, func(other string) bool { return reached[other] })
}

// CompleteSince reports whether the history holds all that a clone with only this commit lacks. "" stands for an empty clone.
func (h History) CompleteSince(commit string) bool {
	if commit != "" && !h.Has(commit) {
		return false
	}
	known := h.reachable(commit)
	return !slices.ContainsFunc(h.shallow, func(edge string) bool { return h.Has(edge) && !known[edge] })
}

// reachable gives a commit and its ancestors.
func (h History) reachable(from string) map[string]bool {
	reached := map[string]bool{}
	pending := []string{from}
	for len(pending) > 0 {
		commit := pending[0]
		pending = pending[1:]
		if h.Has(commit) && !reached[commit] {
			reached[commit] = true
			pending = append(pending, h.parents[commit]...)
		}
	}
	return reached
}
