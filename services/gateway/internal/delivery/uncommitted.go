package delivery

import (
	"context"
	"io"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// PackUncommitted writes a git pack of what a clone of the repository lacks: a base made of uncommitted work, or a follow-up's branch.
// It writes nothing if the source was a commit as it stood.
func PackUncommitted(ctx context.Context, pinned *pb.Source, base *tree.Archive, w io.Writer) error {
	if pinned.GetBase() == pinned.GetHead() {
		return nil
	}
	repo, remove, err := openRepository(ctx, base)
	if err != nil {
		return err
	}
	defer remove()
	revisions := pinned.GetBase() + "\n"
	if pinned.GetHead() != "" {
		revisions += "^" + pinned.GetHead() + "\n"
	}
	// With no search for deltas, the pack is the same each time.
	return repo.Pipe(ctx, strings.NewReader(revisions), w, "pack-objects", "--quiet", "--revs", "--window=0", "--stdout")
}
