// Package merge merges a run's work with a newer base, and says how the two stand to each other. It needs no work tree.
package merge

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
)

// ErrOldGit means that git cannot merge without a work tree.
var ErrOldGit = errors.New("a merge needs git 2.38 or later")

// Sides are the three versions in a merge, each as a commit or a tree.
type Sides struct {
	Ancestor, Work string
	// Base is a commit. Its id is in the conflict markers.
	Base string
}

// A Result is a merged tree. Where there are conflicts, it holds what git leaves in a work tree.
type Result struct {
	Tree      string
	Conflicts []*pb.Conflict
}

// Trees merges in a bare repository of the caller's own, to which it adds objects and refs.
func Trees(ctx context.Context, repo git.Repo, sides Sides) (Result, error) {
	// Git 2.38 cannot be given an ancestor, and an archive lacks the history to find one. So the sides get a history of three commits.
	names := labelsFor(sides.Base)
	repo = repo.As(source.AuthorName, source.AuthorEmail, time.Unix(0, 0))
	ancestor, err := repo.Run(ctx, "commit-tree", "-m", "ancestor", sides.Ancestor+"^{tree}")
	if err != nil {
		return Result{}, err
	}
	for label, side := range map[string]string{names.work: sides.Work, names.base: sides.Base} {
		commit, err := repo.Run(ctx, "commit-tree", "-m", label, "-p", ancestor, side+"^{tree}")
		if err != nil {
			return Result{}, err
		}
		if _, err := repo.Run(ctx, "update-ref", "refs/heads/"+label, commit); err != nil {
			return Result{}, err
		}
	}

	// Git fails for conflicts too, but then prints a tree.
	out, failure := repo.Run(ctx, "-c", "merge.conflictStyle=diff3", "merge-tree", "--write-tree", "-z", names.work, names.base)
	tree, report, _ := strings.Cut(out, "\x00")
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case !git.IsObjectID(tree) && lacksMergeTree(ctx):
		return Result{}, ErrOldGit
	case !git.IsObjectID(tree):
		return Result{}, cmp.Or(failure, errors.New("git merge-tree gave no tree"))
	case failure == nil:
		return Result{Tree: tree}, nil
	}
	conflicts, err := readConflicts(ctx, repo, tree, report)
	if err == nil && len(conflicts) == 0 {
		return Result{}, failure
	}
	return Result{Tree: tree, Conflicts: conflicts}, err
}

func lacksMergeTree(ctx context.Context) bool {
	version, _ := git.Version(ctx)
	return git.IsOlder(version, 2, 38)
}

// Blobs gives the id of what a tree has at each of some paths, or "" where it has no file.
func Blobs(ctx context.Context, repo git.Repo, tree string, paths []string) (map[string]string, error) {
	blobs := map[string]string{}
	if len(paths) == 0 {
		return blobs, nil
	}
	entries, err := repo.List(ctx, append([]string{"--literal-pathspecs", "ls-tree", "-r", "-z", tree, "--"}, paths...)...)
	for _, entry := range entries { // "MODE TYPE ID\tPATH"
		about, path, _ := strings.Cut(entry, "\t")
		blobs[path] = strings.Fields(about)[2]
	}
	return blobs, err
}
