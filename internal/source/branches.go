package source

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
)

// workBranch is the one that a sandbox has checked out.
const workBranch = "refs/heads/greenlight"

// furthestBranch is how many commits back a branch may have parted from the base, and still be named in a sandbox.
const furthestBranch = 500

// usualTargets are the names that checks take for granted, as in `git diff origin/main...HEAD`.
var usualTargets = []string{"main", "master", "develop", "trunk"}

// Branch is the full name of the branch that a revision names, or "" for a tag or a bare commit. An empty revision is HEAD.
func Branch(ctx context.Context, repo git.Repo, revision string) string {
	ref, _ := repo.Run(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", cmp.Or(revision, "HEAD"))
	if strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/remotes/") {
		return ref
	}
	return ""
}

// remoteBranch is Branch for a new clone, by the name that its remote has for it.
func remoteBranch(ctx context.Context, clone git.Repo, revision string) string {
	const tracking = "refs/remotes/origin/"
	short := strings.TrimPrefix(strings.TrimPrefix(revision, "refs/heads/"), "origin/")
	name, found := strings.CutPrefix(Branch(ctx, clone, tracking+cmp.Or(short, "HEAD")), tracking)
	if !found {
		return ""
	}
	return "refs/heads/" + name
}

// findBranches notes the branches that a check may compare the work with. Each stands where it parts from the
// base. That gives a check the diff that CI sees, and keeps later commits, which may hold the answer, from the model.
func (s *snapshot) findBranches(ctx context.Context) error {
	if s.manifest.Head == "" {
		return nil
	}
	patterns := []string{"refs/remotes/*/HEAD"}
	for _, name := range s.targetNames(ctx) {
		patterns = append(patterns, "refs/heads/"+name, "refs/remotes/*/"+name)
	}
	listed, err := s.repo.Run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, patterns...)...)
	if err != nil {
		return err
	}
	branches := map[string]string{}
	forks := map[string]string{s.manifest.Head: s.manifest.Head} // by tip
	for line := range strings.Lines(listed) {
		ref, tip, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, known := forks[tip]; !known {
			forks[tip] = s.forkPoint(ctx, tip)
		}
		if forks[tip] != "" {
			branches[ref] = forks[tip]
		}
	}
	s.manifest.Branches = withBothSpellings(branches)
	return ctx.Err()
}

// targetNames are the usual ones, the remote's default, and the branch that was asked for or is checked out.
func (s *snapshot) targetNames(ctx context.Context) []string {
	names := slices.Clone(usualTargets)
	current := cmp.Or(s.options.Ref, "HEAD")
	for _, revision := range []string{current, "origin/" + current, "origin/HEAD"} {
		ref := Branch(ctx, s.repo, revision)
		if name, local := strings.CutPrefix(ref, "refs/heads/"); local {
			names = append(names, name)
		} else if name, remote := strings.CutPrefix(ref, "refs/remotes/origin/"); remote {
			names = append(names, name)
		}
	}
	return names
}

// forkPoint is the newest commit that the head shares with tip, or "" if there is none within reach.
func (s *snapshot) forkPoint(ctx context.Context, tip string) string {
	fork, err := s.repo.Run(ctx, "merge-base", tip, s.manifest.Head)
	if err != nil {
		return ""
	}
	since, err := s.repo.Run(ctx, "rev-list", "--max-count="+strconv.Itoa(furthestBranch), s.manifest.Head, "^"+fork)
	if err != nil || len(strings.Fields(since)) == furthestBranch {
		return ""
	}
	return fork
}

// withBothSpellings adds origin/main where there is only main, and the reverse.
func withBothSpellings(branches map[string]string) map[string]string {
	all := map[string]string{}
	for ref, commit := range branches {
		if name, local := strings.CutPrefix(ref, "refs/heads/"); local {
			all["refs/remotes/origin/"+name] = commit
		} else if name, remote := strings.CutPrefix(ref, "refs/remotes/origin/"); remote && name != "HEAD" {
			all["refs/heads/"+name] = commit
		}
	}
	maps.Copy(all, branches)
	return all
}

// packedBranches gives, as lines of a packed-refs file, the branches whose commits were taken.
func (s *snapshot) packedBranches(commits map[string][]string) string {
	var packed strings.Builder
	for _, ref := range slices.Sorted(maps.Keys(s.manifest.Branches)) {
		commit := s.manifest.Branches[ref]
		_, taken := commits[commit]
		if taken && !strings.HasPrefix(ref+"/", workBranch+"/") {
			packed.WriteString(commit + " " + ref + "\n")
		}
	}
	return packed.String()
}
