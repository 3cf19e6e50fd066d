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

// plainIndex makes git write an index that is whole and stands alone.
const plainIndex = "GIT_CONFIG_PARAMETERS='core.splitIndex=false' 'core.sparseCheckout=false' 'core.untrackedCache=false'"

func (t *taking) staged(path string) string { return filepath.Join(t.temp, "archive", path) }

// writeGitDir makes the archive's .git: a shallow repository with the base checked out.
func (t *taking) writeGitDir(ctx context.Context) error {
	commits, shallow, err := t.history(ctx)
	if err != nil {
		return err
	}
	tags, tagObjects, err := t.tags(ctx, commits)
	if err != nil {
		return err
	}
	m := &t.manifest
	m.Excludes = gitFile(ctx, t.repo, "info/exclude")
	m.AutoCRLF, _ = t.repo.Run(ctx, "config", "core.autocrlf") // fails when it is unset
	if err := t.findFiltered(ctx); err != nil {
		return err
	}
	config := "[core]\n\trepositoryformatversion = 1\n[user]\n\tname = " + AuthorName + "\n\temail = " + AuthorEmail + "\n"
	if m.AutoCRLF != "" {
		config += "[core]\n\tautocrlf = " + m.AutoCRLF + "\n"
	}
	if len(m.Base) == 64 {
		config += "[extensions]\n\tobjectformat = sha256\n"
	}
	files := map[string]string{
		".git/HEAD":          "ref: " + workBranch + "\n",
		".git/" + workBranch: m.Base + "\n",
		".git/packed-refs":   t.packedBranches(commits) + tags,
		".git/config":        config,
		".git/info/exclude":  m.Excludes + "\n" + strings.Join(tree.Litter, "\n") + "\n",
		tree.ShallowPath:     shallow,
	}
	for path, content := range files {
		if content != "" {
			err = errors.Join(err, writeFile(t.staged(path), content))
		}
	}
	// An index made from the tree has no file times in it, which keeps the archive reproducible.
	index := t.repo.With("GIT_INDEX_FILE="+t.staged(".git/index"), plainIndex)
	_, failure := index.Run(ctx, "read-tree", m.Base)
	if failure == nil && len(m.Filtered) > 0 { // with no filter there, the sandbox's git would call them changed
		_, failure = index.Feed(ctx, strings.Join(m.Filtered, "\x00"), "update-index", "--assume-unchanged", "-z", "--stdin")
	}
	return errors.Join(err, failure, t.writePack(ctx, append(slices.Sorted(maps.Keys(commits)), tagObjects...)))
}

// history picks the commits to take, and lists those whose parents are left behind.
func (t *taking) history(ctx context.Context) (commits map[string][]string, shallow string, err error) {
	walks := [][]string{{"--max-count=" + strconv.Itoa(recentCommits), t.manifest.Base}}
	if tag, err := t.repo.Run(ctx, "describe", "--tags", "--abbrev=0", t.manifest.Base); err == nil {
		walks = append(walks, []string{"--max-count=" + strconv.Itoa(furthestTag), t.manifest.Base, "^refs/tags/" + tag})
	}
	for _, fork := range slices.Compact(slices.Sorted(maps.Values(t.manifest.Branches))) {
		if fork != t.manifest.Head {
			walks = append(walks, []string{"--max-count=" + strconv.Itoa(furthestBranch), t.manifest.Base, "^" + fork})
		}
	}
	commits = map[string][]string{}
	for _, walk := range walks {
		out, err := t.repo.Run(ctx, append([]string{"rev-list", "--parents", "--boundary"}, walk...)...)
		if err != nil {
			return nil, "", err
		}
		for line := range strings.Lines(out) {
			ids := strings.Fields(strings.TrimPrefix(line, "-"))
			commits[ids[0]] = ids[1:]
		}
	}
	// In a shallow clone, rev-list shows the commits at the edge as having no parents.
	edge := gitFile(ctx, t.repo, "shallow")
	for _, id := range slices.Sorted(maps.Keys(commits)) {
		missing := func(parent string) bool { _, taken := commits[parent]; return !taken }
		if slices.ContainsFunc(commits[id], missing) || strings.Contains(edge, id) {
			shallow += id + "\n"
		}
	}
	return commits, shallow, nil
}

// tags returns the tags of the given commits as a packed-refs file, and the objects they name.
func (t *taking) tags(ctx context.Context, commits map[string][]string) (packed string, objects []string, err error) {
	out, err := t.repo.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if _, taken := commits[fields[len(fields)-1]]; taken {
			packed += fields[1] + " " + fields[0] + "\n"
			objects = append(objects, fields[1])
		}
	}
	return packed, objects, err
}

func (t *taking) writePack(ctx context.Context, tips []string) error {
	objects, err := t.repo.Feed(ctx, strings.Join(tips, "\n")+"\n", "rev-list", "--objects", "--no-walk", "--missing=allow-promisor", "--stdin")
	if err != nil {
		return err
	}
	stem := strings.TrimSuffix(t.staged(tree.PackPath), ".pack")
	if err := os.MkdirAll(filepath.Dir(stem), 0o700); err != nil {
		return err
	}
	// No search for new deltas: it is slow, and its result varies with the threads.
	draft := filepath.Join(t.temp, "draft")
	id, err := t.repo.Feed(ctx, objects+"\n", "-c", "pack.packSizeLimit=0", "pack-objects", "--quiet", "--window=0", "--delta-base-offset", draft)
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(draft+"-"+id+".pack", stem+".pack"), os.Rename(draft+"-"+id+".idx", stem+".idx"))
}

// writeReview adds the messages and the diff of the commits that from lacks.
func (t *taking) writeReview(ctx context.Context, from string) error {
	fork, err := t.repo.Run(ctx, "merge-base", from, t.manifest.Head)
	if err != nil {
		return errors.New("the two ends of the range share no history; in a shallow clone, run `git fetch --unshallow`")
	}
	if fork == t.manifest.Head {
		return errors.New("the range has no commits; write it as BASE..HEAD, the older end first")
	}
	file, err := os.Create(t.staged(tree.ReviewPath))
	if err != nil {
		return err
	}
	return errors.Join(
		t.repo.Pipe(ctx, nil, file, "rev-list", "--reverse", "--format=%B", fmt.Sprintf("%s..%s", fork, t.manifest.Head)),
		t.repo.Pipe(ctx, nil, file, "diff-tree", "--patch-with-stat", "--find-renames", fork, t.manifest.Head),
		file.Close())
}
