package delivery

import (
	"context"
	"os"

	"github.com/greenlight/greenlight/internal/git"
)

// emptyRepository makes a bare one in a temporary folder, apart from this machine's git configuration. format is git's hash.
func emptyRepository(ctx context.Context, format string) (repo git.Repo, remove func(), err error) {
	dir, err := os.MkdirTemp("", "greenlight-clone-")
	if err != nil {
		return repo, nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	repo = git.Repo{Dir: dir}.Isolated().With("GIT_DIR=" + dir)
	if _, err := repo.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		remove()
		return repo, nil, err
	}
	return repo, remove, nil
}
