package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
)

// Remote clones address and writes the archive of one revision. access is the
// environment that gives git its credentials and protocols, for submodules too.
func Remote(ctx context.Context, address string, access []string, options Options, w io.Writer) error {
	if err := CheckURL(address); err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "greenlight-clone-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	clone := git.Repo{Dir: temp}.With(access...)
	if _, err := clone.Run(ctx, "clone", "--quiet", "--no-checkout", "--", address, "."); err != nil {
		return fmt.Errorf("fetch %s: %w", address, err)
	}
	s := &snapshot{root: temp, options: options}
	s.manifest.Branch = remoteBranch(ctx, clone, options.Ref)
	head, err := s.resolve(ctx, clone, address, func(revision string) string { return remoteCommit(ctx, clone, revision) })
	if err != nil {
		return err
	}
	if options.SettingsAtBase && s.rangeBase != "" {
		if err := s.readSettingsAt(ctx, clone, s.rangeBase); err != nil {
			return err
		}
	}
	if _, err := clone.Run(ctx, "checkout", "--quiet", "--detach", head); err != nil {
		return err
	}
	if err := options.fetchSubmodules(ctx, clone); err != nil {
		return fmt.Errorf("fetch the submodules of %s: %w", address, err)
	}
	return s.write(ctx, w)
}

// remoteCommit resolves a revision in a new clone as its remote would, or gives "".
func remoteCommit(ctx context.Context, clone git.Repo, revision string) string {
	id := cmp.Or(clone.Commit(ctx, "origin/"+revision), clone.Commit(ctx, revision))
	if id != "" {
		return id
	}
	// A clone leaves out such names as refs/pull/1/head.
	if _, err := clone.Run(ctx, "fetch", "--quiet", "--", "origin", revision); err != nil {
		return ""
	}
	return clone.Commit(ctx, "FETCH_HEAD")
}

// readSettingsAt checks a commit out, as its settings may be a link.
func (s *snapshot) readSettingsAt(ctx context.Context, clone git.Repo, commit string) error {
	if _, err := clone.Run(ctx, "checkout", "--quiet", "--detach", commit); err != nil {
		return err
	}
	_, content, err := ReadConfig(clone.Dir)
	s.settings = new(string(content))
	return err
}

// fetchSubmodules goes a level at a time, so that Allow sees each URL before git does.
func (o Options) fetchSubmodules(ctx context.Context, repo git.Repo) error {
	if _, err := os.Lstat(filepath.Join(repo.Dir, ".gitmodules")); err != nil {
		return nil
	}
	if _, err := repo.Run(ctx, "submodule", "--quiet", "init"); err != nil {
		return err
	}
	if err := o.allowSubmodules(ctx, repo); err != nil {
		return err
	}
	if _, err := repo.Run(ctx, "submodule", "--quiet", "update"); err != nil {
		return err
	}
	entries, err := repo.List(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(about, modeSubmodule) {
			continue
		}
		inner := repo
		inner.Dir = filepath.Join(repo.Dir, path)
		if err := o.fetchSubmodules(ctx, inner); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) allowSubmodules(ctx context.Context, repo git.Repo) error {
	if o.Allow == nil {
		return nil
	}
	settings, _ := repo.List(ctx, "config", "--local", "-z", "--get-regexp", `^submodule\..*\.url$`) // it fails if there are none
	for _, setting := range settings {
		_, address, _ := strings.Cut(setting, "\n")
		if err := o.Allow(address); err != nil {
			return err
		}
	}
	return nil
}
