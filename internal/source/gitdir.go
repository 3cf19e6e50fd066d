package source

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/tree"
)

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
	files := map[string]string{
		".git/HEAD":          "ref: " + workBranch + "\n",
		".git/" + workBranch: m.Base + "\n",
		".git/packed-refs":   s.packedBranches(commits) + tags,
		".git/config":        sandboxConfig(s.manifest),
		".git/info/exclude":  m.Excludes + "\n" + strings.Join(tree.Litter, "\n") + "\n",
		tree.ShallowPath:     shallow,
	}
	for path, content := range files {
		if content == "" {
			continue
		}
		if err := writeFile(s.staged(path), content); err != nil {
			return err
		}
	}
	if err := s.writeIndex(ctx); err != nil {
		return err
	}
	tips := append(slices.Sorted(maps.Keys(commits)), tagObjects...)
	return s.writePack(ctx, tips)
}

// sandboxConfig is the archive's .git/config.
func sandboxConfig(m tree.Manifest) string {
	config := "[core]\n\trepositoryformatversion = 1\n[user]\n\tname = " + AuthorName + "\n\temail = " + AuthorEmail + "\n"
	if m.AutoCRLF != "" {
		config += "[core]\n\tautocrlf = " + m.AutoCRLF + "\n"
	}
	const sha256Digits = 64
	if len(m.Base) == sha256Digits {
		config += "[extensions]\n\tobjectformat = sha256\n"
	}
	return config
}

// writeIndex makes the index from the tree. So it has no file times in it, which keeps the archive reproducible.
func (s *snapshot) writeIndex(ctx context.Context) error {
	index := s.repo.WithIndex(s.staged(".git/index")).With(plainIndex)
	if _, err := index.Run(ctx, "read-tree", s.manifest.Base); err != nil {
		return err
	}
	if len(s.manifest.Filtered) == 0 {
		return nil
	}
	// With no filter there, the sandbox's git would call them changed.
	_, err := index.Feed(ctx, strings.Join(s.manifest.Filtered, "\x00"), "update-index", "--assume-unchanged", "-z", "--stdin")
	return err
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
