package delivery

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/tree"
)

// A repository is a bare one that lives for one job. It takes the objects of a
// source archive, and none of its configuration, which could name programs to run.
type repository struct {
	git.Repo
	base *tree.Archive
}

// errRefused marks a change set that cannot become a commit.
var errRefused = errors.New("the changes were discarded")

// isRejection reports whether git has failed for what it was given, and not for a cancel or a full disk.
func isRejection(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !bus.Full(err)
}

// objectFormats are git's hashes, by the length of a commit's id.
var objectFormats = map[int]string{40: "sha1", 64: "sha256"}

// emptyRepository makes a bare one in a temporary folder. format is git's hash.
func emptyRepository(ctx context.Context, format string) (repo git.Repo, remove func(), err error) {
	dir, err := os.MkdirTemp("", "greenlight-commit-")
	if err != nil {
		return repo, nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	repo, err = git.InitBare(ctx, dir, format)
	if err != nil {
		remove()
		return repo, nil, err
	}
	return repo, remove, nil
}

func openRepository(ctx context.Context, base *tree.Archive) (r repository, remove func(), err error) {
	empty, remove, err := emptyRepository(ctx, objectFormats[len(base.Manifest.Base)])
	if err != nil {
		return r, nil, err
	}
	r = repository{Repo: empty, base: base}
	if err := r.fill(ctx); err != nil {
		remove()
		return r, nil, err
	}
	return r, remove, nil
}

// withRepository gives use a repository with the objects of a source.
func withRepository(ctx context.Context, sources tree.Cache, pinned *pb.Source, use func(repository) error) error {
	base, err := sources.Open(ctx, pinned.GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	repo, remove, err := openRepository(ctx, base)
	if err != nil {
		return err
	}
	defer remove()
	return use(repo)
}

// fill gives the repository the commits of its archive.
func (r repository) fill(ctx context.Context) error {
	objects := filepath.Join(r.base.Dir, "objects")
	if _, err := os.Stat(objects); err != nil {
		if err := r.indexPack(ctx, objects); err != nil {
			return err
		}
	}
	if err := merge.AddObjects(r.Dir, objects); err != nil {
		return err
	}
	if !r.base.Has(tree.ShallowPath) { // the archive has the whole history
		return nil
	}
	shallow, err := r.base.Read(tree.ShallowPath)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.Dir, "shallow"), shallow.GetContent(), 0o600)
}

// indexPack hashes the archive's pack once, for every job on that source.
func (r repository) indexPack(ctx context.Context, objects string) error {
	pack, err := r.base.Open(tree.PackPath)
	if err != nil {
		return err
	}
	defer pack.Close()
	draft, err := os.MkdirTemp(r.base.Dir, "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	intoDraft := r.With("GIT_OBJECT_DIRECTORY=" + draft)
	if err := intoDraft.Pipe(ctx, pack, nil, "index-pack", "--stdin"); err != nil {
		return err
	}
	err = os.Rename(draft, objects)
	if errors.Is(err, os.ErrExist) { // another job was quicker
		return nil
	}
	return err
}

// namedIndex is the repository with an index of its own, by name.
func (r repository) namedIndex(name string) git.Repo {
	return r.WithIndex(filepath.Join(r.Dir, name+".index"))
}
