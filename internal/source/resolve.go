package source

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
)

// A missingError means that a repository lacks a revision.
type missingError struct{ where, revision string }

func (e *missingError) Error() string {
	return fmt.Sprintf("%s has no branch, tag or commit %q", e.where, e.revision)
}

// resolve gives the commit to take, and notes the other end of a range.
func (s *snapshot) resolve(ctx context.Context, repo git.Repo, where string, commit func(revision string) string) (string, error) {
	ref := cmp.Or(s.options.Ref, "HEAD")
	head := commit(ref)
	if head == "" {
		return "", &missingError{where, ref}
	}
	baseName := cmp.Or(s.options.VerifyBase, s.options.ReviewBase)
	if baseName == "" {
		return head, nil
	}
	base := commit(baseName)
	switch {
	case base == "":
		return "", &missingError{where, baseName}
	case s.options.VerifyBase != "":
		return s.startAtMergeBase(ctx, repo, base, head)
	}
	s.reviewBase = base
	return head, nil
}

// plainName is a branch's name that means nothing to a shell.
var plainName = regexp.MustCompile(`^\w[\w./+-]*$`)

// fetchAdvice says how a clone can get a revision that it lacks, as the end of a sentence. It is empty if nothing is known.
func fetchAdvice(ctx context.Context, repo git.Repo, revision string) string {
	remote := mainRemote(ctx, repo)
	branch := strings.TrimPrefix(revision, remote+"/")
	tracking := remote + "/" + branch
	isShallow := gitFile(ctx, repo, "shallow") != ""
	fetch := "git fetch " + remote
	if isShallow {
		fetch = "git fetch --unshallow " + remote
	}
	_, err := repo.Run(ctx, "remote", "get-url", "--", remote)
	switch {
	case err != nil:
		return ""
	case repo.Commit(ctx, tracking) != "":
		return "; it has " + tracking
	case git.IsObjectID(revision):
		return fmt.Sprintf("; run `%s %s`", fetch, revision)
	case plainName.MatchString(branch) && revision == tracking:
		return fmt.Sprintf("; run `%s %s:refs/remotes/%s`", fetch, branch, tracking)
	case plainName.MatchString(branch):
		return fmt.Sprintf("; if it is a branch of %s, run `%s %s:%[3]s`", remote, fetch, branch)
	case isShallow:
		return fmt.Sprintf("; the clone is shallow, so run `%s`", fetch)
	}
	return ""
}

// mainRemote is origin, unless the clone has only others.
func mainRemote(ctx context.Context, repo git.Repo) string {
	listed, _ := repo.Run(ctx, "remote")
	remotes := strings.Fields(listed)
	if len(remotes) == 0 || slices.Contains(remotes, "origin") {
		return "origin"
	}
	return remotes[0]
}
