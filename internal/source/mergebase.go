package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
)

// mergeBase gives the commit at which a range starts. In a shallow clone it gives one only if no missing history could change that.
func mergeBase(ctx context.Context, repo git.Repo, base, head string) (fork string, err error) {
	edge := strings.Fields(gitFile(ctx, repo, "shallow"))
	if len(edge) == 0 {
		fork, _ = repo.Run(ctx, "merge-base", base, head) // it fails if there is none
	} else {
		fork, err = shallowMergeBase(ctx, repo, edge, base, head)
	}
	switch {
	case err != nil || ctx.Err() != nil:
		return "", cmp.Or(ctx.Err(), err)
	case fork == "":
		return "", errors.New("the two ends of the range share no history")
	case fork == head:
		return "", errors.New("the range has no commits, as its base already holds its head; write it as BASE..HEAD, the older end first")
	}
	return fork, nil
}

// shallowMergeBase does not ask git, which takes the commits at the edge for roots. So git misses a merge base that was
// fetched apart from its child, and without a word gives an older commit if the way to the right one is cut.
func shallowMergeBase(ctx context.Context, repo git.Repo, edge []string, base, head string) (string, error) {
	g, err := readGraph(ctx, repo, edge, base, head)
	if err != nil {
		return "", err
	}
	ofBase, ofHead := g.ancestors(base), g.ancestors(head)
	switch {
	case ofBase[head]:
		return head, nil
	case ofHead[base]:
		return base, nil
	}
	fork := g.newest(func(commit string) bool { return ofBase[commit] && ofHead[commit] })
	// A better merge base could hide only behind a commit that is not below this one.
	below := g.ancestors(fork)
	for _, commit := range edge {
		if (ofBase[commit] || ofHead[commit]) && !below[commit] && g.lacksParent(commit) {
			return "", fmt.Errorf("this clone is shallow, and its history ends at %.10s, before the merge base can be told; "+
				"run `git fetch --unshallow %s`", commit, mainRemote(ctx, repo))
		}
	}
	return fork, nil
}

// A graph is the commits that a shallow clone has.
type graph struct {
	// commits are newest first.
	commits []string
	// parents are all that each commit names, also those that are missing.
	parents map[string][]string
}

func readGraph(ctx context.Context, repo git.Repo, edge []string, tips ...string) (graph, error) {
	g := graph{parents: map[string][]string{}}
	starts := strings.Join(slices.Concat(tips, edge), "\n") + "\n"
	listed, err := repo.Feed(ctx, starts, "rev-list", "--parents", "--ignore-missing", "--all", "--stdin")
	if err != nil {
		return g, err
	}
	for line := range strings.Lines(listed) {
		ids := strings.Fields(line)
		g.commits = append(g.commits, ids[0])
		g.parents[ids[0]] = ids[1:]
	}
	// Only the raw form shows the parents of a commit at the edge. Its message is indented.
	raw, err := repo.Feed(ctx, strings.Join(edge, "\n")+"\n", "rev-list", "--no-walk", "--pretty=raw", "--ignore-missing", "--stdin")
	var commit string
	for line := range strings.Lines(raw) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch key {
		case "commit":
			commit = value
		case "parent":
			g.parents[commit] = append(g.parents[commit], value)
		}
	}
	return g, err
}

// ancestors are some commits and all that they come from.
func (g graph) ancestors(commits ...string) map[string]bool {
	found := map[string]bool{}
	for len(commits) > 0 {
		commit := commits[0]
		commits = commits[1:]
		if !found[commit] {
			found[commit] = true
			commits = append(commits, g.parents[commit]...)
		}
	}
	return found
}

// newest gives a commit of a set that no other in it comes from, or "". With each commit, the set must hold its ancestors.
func (g graph) newest(inSet func(string) bool) string {
	superseded := map[string]bool{}
	for _, commit := range g.commits {
		for _, parent := range g.parents[commit] {
			superseded[parent] = superseded[parent] || inSet(commit)
		}
	}
	for _, commit := range g.commits {
		if inSet(commit) && !superseded[commit] {
			return commit
		}
	}
	return ""
}

func (g graph) lacksParent(commit string) bool {
	return slices.ContainsFunc(g.parents[commit], func(parent string) bool {
		_, present := g.parents[parent]
		return !present
	})
}
