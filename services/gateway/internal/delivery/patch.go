package delivery

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// ApplyPatch lays a patch over some work of a run, and stores the two as one change set. Nothing has inspected that yet.
func (c Committer) ApplyPatch(ctx context.Context, run *pb.Run, work *pb.Blob, patch []byte) (patched *pb.Blob, err error) {
	if len(patch) == 0 {
		return work, nil
	}
	err = c.withTree(ctx, run, work, func(repo repository, treeID string) error {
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

// EnclosedPatch gives the patch that came inside a source, as one does that may be too large for a request. It is nil if none did.
func (c Committer) EnclosedPatch(ctx context.Context, source *pb.Source) ([]byte, error) {
	base, err := c.Sources.Open(ctx, source.GetArchive())
	if err != nil {
		return nil, err
	}
	defer base.Close()
	file, err := base.Read(tree.PatchPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, refusal.Invalid(err)
	}
	return file.GetContent(), nil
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
	if err != nil && ctx.Err() == nil && !bus.Full(err) {
		return "", refusal.Invalidf("the patch does not apply: %v", err)
	}
	if err != nil {
		return "", err
	}
	return index.Run(ctx, "write-tree")
}
