package delivery

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A BlobReader reads what is stored.
type BlobReader interface {
	Get(context.Context, *pb.Blob, io.Writer) error
}

// storeBundle stores the run's branch at a commit, less what its submitter already has.
func (c Committer) storeBundle(ctx context.Context, repo repository, run *pb.Run, commit string) (*pb.Blob, error) {
	ref := "refs/heads/" + run.GetSpec().GetBranch()
	if _, err := repo.Run(ctx, "update-ref", ref, commit); err != nil {
		return nil, err
	}
	args := []string{"bundle", "create", "--quiet", "-", ref}
	head := run.GetSource().GetHead()
	if head != "" {
		args = append(args, "^"+head)
	}
	return c.storeOutput(ctx, repo, run, args...)
}

// unbundle adds the commits of one of a run's bundles to the repository of its source.
func (r repository) unbundle(ctx context.Context, blobs BlobReader, run *pb.Run, stored *pb.Blob) error {
	bundle, err := os.Create(filepath.Join(r.Dir, "bundle"))
	if err != nil {
		return err
	}
	err = blobs.Get(ctx, stored, bundle)
	err = errors.Join(err, bundle.Close())
	if err != nil {
		return err
	}
	// From 2.40, git wants every object behind a bundle unless a ref holds them, and a partial clone lacks some.
	if _, err := r.Run(ctx, "update-ref", "refs/greenlight/base", run.GetSource().GetBase()); err != nil {
		return err
	}
	_, err = r.Run(ctx, "bundle", "unbundle", bundle.Name())
	return err
}
