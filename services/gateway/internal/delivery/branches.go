package delivery

import (
	"context"
	"errors"
	"io"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Branches reads delivered branches from the store, for the runs that follow them up.
type Branches struct {
	Sources Sources
	Copies  tree.Cache
	Blobs   BlobReader
}

// History gives the commits of a stored source.
func (b Branches) History(ctx context.Context, pinned *pb.Source) (History, error) {
	return readHistory(ctx, b.Copies, pinned)
}

// FromDelivery stores, as a new run's source, the commit that another has delivered.
func (b Branches) FromDelivery(ctx context.Context, run, delivered *pb.Run) (*pb.Source, error) {
	done, err := b.Sources.Quotas.AwaitTransfer(ctx, run.GetTenant())
	if err != nil {
		return nil, err
	}
	defer done()
	archive, err := b.Sources.store(ctx, run.GetTenant(), run.GetId(), func(w io.Writer) error {
		return b.writeDelivered(ctx, delivered, w)
	})
	if errors.Is(err, errRefused) {
		const text = "the commit of run %s cannot be checked out here; fetch its branch, and follow it up from that clone"
		return nil, refusal.Precondition(text, delivered.GetId())
	}
	if err != nil {
		return nil, err
	}
	return &pb.Source{Origin: delivered.GetSource().GetOrigin(), Archive: archive}, nil
}

func (b Branches) writeDelivered(ctx context.Context, run *pb.Run, w io.Writer) error {
	return withRepository(ctx, b.Copies, run.GetSource(), func(repo repository) error {
		if err := repo.unbundle(ctx, b.Blobs, run, run.GetDelivery().GetBundle()); err != nil {
			return err
		}
		commit := run.GetDelivery().GetCommit()
		changes, err := repo.changesOf(ctx, commit)
		if err != nil {
			return err
		}
		return source.Advance(ctx, repo.base, repo.Repo, commit, changes, w)
	})
}
