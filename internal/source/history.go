package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/greenlight/greenlight/internal/tree"
)

// How much history a sandbox gets: enough for `git log`, and back to the last
// tag, since builds take their version from `git describe`.
const (
	recentCommits = 30
	furthestTag   = 5000
)

// FurthestMerge is how many commits Options.Since adds at most.
const FurthestMerge = 5000

// plainIndex makes git write an index that is whole and stands alone.
const plainIndex = "GIT_CONFIG_PARAMETERS='core.splitIndex=false' 'core.sparseCheckout=false' 'core.untrackedCache=false'"

func (s *snapshot) staged(path string) string { return filepath.Join(s.temp, "archive", path) }

// writeGitDir makes the archive's .git: a shallow repository with the base checked out.
func (s *snapshot) writeGitDir(ctx context.Context) error {
	commits, shallow, err := s.history(ctx)
	if err != nil {
		return err
	}
	tags, tagObjects, err := s.tags(ctx, commits)
	if err != nil {
		return err
	}
	m := &s.manifest
	m.Excludes = gitFile(ctx, s.repo, "info/exclude")
	m.AutoCRLF, _ = s.repo.Run(ctx, "config", "core.autocrlf") // fails when it is unset
	if err := s.findFiltered(ctx); err != nil {
		return err
	}
	config := "[core]\n\trepositoryformatversion = 1\n[user]\n\tname = " + AuthorName + "\n\temail = " + AuthorEmail + "\n"
	if m.AutoCRLF != "" {
		config += "[core]\n\tautocrlf = " + m.AutoCRLF + "\n"
	}
	const sha256Digits = 64
	if len(m.Base) == sha256Digits {
		config += "[extensions]\n\tobjectformat = sha256\n"
	}
	files := map[string]string{
		".git/HEAD":          "ref: " + workBranch + "\n",
		".git/" + workBranch: m.Base + "\n",
		".git/packed-refs":   s.packedBranches(commits) + tags,
		".git/config":        config,
		".git/info/exclude":  m.Excludes + "\n" + strings.Join(tree.Litter, "\n") + "\n",
		tree.ShallowPath:     shallow,
	}
	for path, content := range files {
		if content != "" {
			err = errors.Join(err, writeFile(s.staged(path), content))
		}
	}
	failure := s.writeIndex(ctx)
	tips := append(slices.Sorted(maps.Keys(commits)), tagObjects...)
	packErr := s.writePack(ctx, tips)
	return errors.Join(err, failure, packErr)
}

// writeIndex makes the index from the tree. So it has no file times in it, which keeps the archive reproducible.
func (s *snapshot) writeIndex(ctx context.Context) error {
	index := s.repo.WithIndex(s.staged(".git/index")).With(plainIndex)
	_, err := index.Run(ctx, "read-tree", s.manifest.Base)
	filtered := s.manifest.Filtered
	if err == nil && len(filtered) > 0 { // with no filter there, the sandbox's git would call them changed
		_, err = index.Feed(ctx, strings.Join(filtered, "\x00"), "update-index", "--assume-unchanged", "-z", "--stdin")
	}
	return err
}

// history picks the commits to take, and lists those whose parents are left behind.
func (s *snapshot) history(ctx context.Context) (commits map[string][]string, shallow string, err error) {
	walks := [][]string{{"--max-count=" + strconv.Itoa(recentCommits), s.manifest.Base}}
	if tag, err := s.repo.Run(ctx, "describe", "--tags", "--abbrev=0", s.manifest.Base); err == nil {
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

func (s *snapshot) writePack(ctx context.Context, tips []string) error {
	input := strings.Join(tips, "\n") + "\n"
	objects, err := s.repo.Feed(ctx, input, "rev-list", "--objects", "--no-walk", "--missing=allow-promisor", "--stdin")
	if err != nil {
		return err
	}
	return s.packObjects(ctx, objects)
}

// packObjects stages the pack of some objects, which are one to a line.
func (s *snapshot) packObjects(ctx context.Context, objects string) error {
	stem := strings.TrimSuffix(s.staged(tree.PackPath), ".pack")
	if err := os.MkdirAll(filepath.Dir(stem), 0o700); err != nil {
		return err
	}
	// No search for new deltas: it is slow, and its result varies with the threads.
	draft := filepath.Join(s.temp, "draft")
	id, err := s.repo.Feed(ctx, objects+"\n",
		"-c", "pack.packSizeLimit=0", "pack-objects", "--quiet", "--window=0", "--delta-base-offset", draft)
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(draft+"-"+id+".pack", stem+".pack"), os.Rename(draft+"-"+id+".idx", stem+".idx"))
}

// writeReview adds the messages and the diff of the commits that from lacks.
func (s *snapshot) writeReview(ctx context.Context, from string) error {
	fork, err := mergeBase(ctx, s.repo, from, s.manifest.Head)
	if err != nil {
		return err
	}
	file, err := os.Create(s.staged(tree.ReviewPath))
	if err != nil {
		return err
	}
	return errors.Join(
		s.repo.Pipe(ctx, nil, file, "rev-list", "--reverse", "--format=%B", fmt.Sprintf("%s..%s", fork, s.manifest.Head)),
		s.repo.Pipe(ctx, nil, file, "diff-tree", "--patch-with-stat", "--find-renames", fork, s.manifest.Head),
		file.Close())
}
