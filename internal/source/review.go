package source

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/greenlight/greenlight/internal/tree"
)

// writeReview adds the messages and the diff of the commits that from lacks.
func (s *snapshot) writeReview(ctx context.Context, from string) error {
	fork, err := mergeBase(ctx, s.repo, from, s.manifest.Head)
	if err != nil {
		return err
	}
	file, err := os.Create(s.staged(tree.ReviewPath))
	if err != nil {
		return err
	}
	return errors.Join(
		s.repo.Pipe(ctx, nil, file, "rev-list", "--reverse", "--format=%B", fmt.Sprintf("%s..%s", fork, s.manifest.Head)),
		s.repo.Pipe(ctx, nil, file, "diff-tree", "--patch-with-stat", "--find-renames", fork, s.manifest.Head),
		file.Close())
}
