package delivery

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// A Committer turns change sets into diffs and commits.
type Committer struct {
	Identity Identity
	Sources  tree.Cache
	Blobs    interface {
		BlobReader
		Put(ctx context.Context, scope string, content io.ReadSeeker) (*pb.Blob, error)
		Head(ctx context.Context, blob *pb.Blob, n int) ([]byte, error)
		PutMessage(ctx context.Context, scope string, m proto.Message) (*pb.Blob, error)
	}
}

// withTree holds a change set to the approved plans again, whatever the executor said of it, and gives its git tree to use.
func (c Committer) withTree(ctx context.Context, run *pb.Run, changes *pb.Blob, use func(repo repository, treeID string) error) error {
	view, err := c.Sources.View(ctx, run.GetSource(), changes)
	if err != nil {
		return err
	}
	defer view.Close()
	if err := view.Check(tree.ScopeOf(run)); err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	repo, remove, err := openRepository(ctx, view.Base)
	if err != nil {
		return err
	}
	defer remove()
	treeID, err := repo.writeTree(ctx, view.Changes())
	if err != nil {
		return err
	}
	return use(repo, treeID)
}

// storeOutput stores what a git command prints.
func (c Committer) storeOutput(ctx context.Context, repo repository, run *pb.Run, args ...string) (*pb.Blob, error) {
	file, err := os.Create(filepath.Join(repo.Dir, "output"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := repo.Pipe(ctx, nil, file, args...); err != nil {
		return nil, err
	}
	return c.Blobs.Put(ctx, run.GetId(), file)
}
