package source

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// How much history a sandbox gets: enough for `git log`, and back to the last
// tag, since builds take their version from `git describe`.
const (
	recentCommits = 30
	furthestTag   = 5000
)

// FurthestMerge is how many commits Options.Since adds at most.
const FurthestMerge = 5000

// history picks the commits to take, and lists those whose parents are left behind.
func (s *snapshot) history(ctx context.Context) (commits map[string][]string, shallow string, err error) {
	walks := [][]string{{"--max-count=" + strconv.Itoa(recentCommits), s.manifest.Base}}
	tag, err := s.repo.Run(ctx, "describe", "--tags", "--abbrev=0", s.manifest.Base)
	if err == nil {
		walks = append(walks, []string{"--max-count=" + strconv.Itoa(furthestTag), s.manifest.Base, "^refs/tags/" + tag})
	}
	for _, fork := range slices.Compact(slices.Sorted(maps.Values(s.manifest.Branches))) {
		if fork != s.manifest.Base {
			walks = append(walks, []string{"--max-count=" + strconv.Itoa(furthestBranch), s.manifest.Base, "^" + fork})
		}
	}
	if s.options.Since != "" && s.repo.Commit(ctx, s.options.Since) != "" {
		walks = append(walks, []string{"--max-count=" + strconv.Itoa(FurthestMerge), s.manifest.Base, "^" + s.options.Since})
	}
	commits = map[string][]string{}
	for _, walk := range walks {
		out, err := s.repo.Run(ctx, append([]string{"rev-list", "--parents", "--boundary"}, walk...)...)
		if err != nil {
			return nil, "", err
		}
		for line := range strings.Lines(out) {
			ids := strings.Fields(strings.TrimPrefix(line, "-"))
			commits[ids[0]] = ids[1:]
		}
	}
	// In a shallow clone, rev-list shows the commits at the edge as having no parents.
	edge := gitFile(ctx, s.repo, "shallow")
	for _, id := range slices.Sorted(maps.Keys(commits)) {
		missing := func(parent string) bool { _, taken := commits[parent]; return !taken }
		if slices.ContainsFunc(commits[id], missing) || strings.Contains(edge, id) {
			shallow += id + "\n"
		}
	}
	return commits, shallow, nil
}

// tags returns the tags of the given commits as a packed-refs file, and the objects they name.
func (s *snapshot) tags(ctx context.Context, commits map[string][]string) (packed string, objects []string, err error) {
	out, err := s.repo.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if _, taken := commits[fields[len(fields)-1]]; taken {
			packed += fields[1] + " " + fields[0] + "\n"
			objects = append(objects, fields[1])
		}
	}
	return packed, objects, err
}
