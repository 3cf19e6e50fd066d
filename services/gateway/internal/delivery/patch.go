package delivery

import (
	"bytes"
	"context"
	"errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// ApplyPatch lays a patch on a run's base, and stores the change set. Nothing has inspected that yet. An empty patch gives none.
func (c Committer) ApplyPatch(ctx context.Context, run *pb.Run, patch []byte) (patched *pb.Blob, err error) {
	if len(patch) == 0 {
		return nil, nil
	}
	err = c.withTree(ctx, run, nil, func(repo repository, treeID string) error {
		treeID, err := repo.applyPatch(ctx, treeID, patch)
		if err != nil {
			return err
		}
		changes, err := repo.changesOf(ctx, treeID)
		if err != nil {
			return err
		}
		patched, err = c.Blobs.PutMessage(ctx, run.GetId(), &pb.ChangeSet{Changes: changes})
		return err
	})
	if errors.Is(err, errRefused) {
		return nil, refusal.Invalid(err)
	}
	return patched, err
}

// applyPatch gives the tree that a patch makes of another. It writes no file.
func (r repository) applyPatch(ctx context.Context, treeID string, patch []byte) (string, error) {
	if err := checkExpansion(string(patch)); err != nil {
		return "", err
	}
	index := r.namedIndex("patched")
	if _, err := index.Run(ctx, "read-tree", treeID); err != nil {
		return "", err
	}
	err := index.Pipe(ctx, bytes.NewReader(patch), nil, "apply", "--cached", "--whitespace=nowarn")
	if isRejection(ctx, err) {
		return "", refusal.Invalidf("the patch does not apply: %v", err)
	}
	if err != nil {
		return "", err
	}
	return index.Run(ctx, "write-tree")
}
