package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// CheckUnpushed refuses a commit that a remote lacks, if it could not be pushed there from its archive.
// It waits for the remote's answer no longer than timeout.
func CheckUnpushed(ctx context.Context, repo git.Repo, commit, remote string, timeout time.Duration) error {
	var known string
	exclude := func(lines string) {
		for line := range strings.Lines(lines) {
			known += "^" + strings.Fields(line)[0] + "\n"
		}
	}
	list := func() (string, error) {
		return repo.Feed(ctx, known, "rev-list", "--ignore-missing", "--stdin", commit, "--not", "--remotes="+remote)
	}
	exclude(gitFile(ctx, repo, "shallow")) // the edge of a shallow clone was fetched
	unpushed, err := list()
	if err != nil || unpushed == "" {
		return err
	}
	// A clone need not track every branch. The remote may not answer: the credentials may be the gateway's alone.
	asking, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	branches, _ := repo.With(git.StallLimit(timeout)...).Run(asking, "ls-remote", "--heads", "--", remote)
	exclude(branches)
	unpushed, err = list()
	if err != nil {
		return err
	}
	s := &snapshot{repo: repo, manifest: tree.Manifest{Base: commit}}
	_, edge, err := s.history(ctx)
	if err != nil {
		return err
	}
	ids := strings.Fields(unpushed)
	isUnpushed := func(id string) bool { return slices.Contains(ids, id) }
	if slices.ContainsFunc(strings.Fields(edge), isUnpushed) {
		return fmt.Errorf("%s lacks %d of your commits, and a run takes only the last %d; push them first", remote, len(ids), recentCommits)
	}
	pointers, err := repo.Feed(ctx, unpushed+"\n", "diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", "--name-only",
		"--text", "--diff-filter=d", "-M", "-G^oid sha256:[0-9a-f]{64}$")
	if path, _, found := strings.Cut(pointers, "\x00"); found {
		return fmt.Errorf("%s lacks your commit of the LFS file %s, whose content only your own git can upload; push it first",
			remote, path)
	}
	return err
}
