package source

import (
	"context"
	"errors"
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
	messagesErr := s.repo.Pipe(ctx, nil, file, "rev-list", "--reverse", "--format=%B", fork+".."+s.manifest.Head)
	diffErr := s.repo.Pipe(ctx, nil, file, "diff-tree", "--patch-with-stat", "--find-renames", fork, s.manifest.Head)
	return errors.Join(messagesErr, diffErr, file.Close())
}
