package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
)

// remoteForm is scheme://, user@host:path or host:path. The last is neither user:password@ nor git's helper::address.
var remoteForm = regexp.MustCompile(`^([a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:|\w[\w.-]*:[^:@]+$)`)

// IsURL tells a git URL from a folder's name.
func IsURL(repo string) bool { return remoteForm.MatchString(repo) }

// IsHosted reports whether a source's origin is at a git host, which a gateway can ask. A file:// URL is on the user's machine.
func IsHosted(origin string) bool { return IsURL(origin) && !strings.HasPrefix(origin, "file://") }

// CheckURL refuses what is no git URL, or would put a secret into the run. Its errors do not repeat the URL.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case !IsURL(address) || err != nil && strings.Contains(address, "://"):
		return errors.New("that is not an https, http or ssh git URL")
	case err != nil || parsed.User == nil:
		return nil
	}
	if _, secret := parsed.User.Password(); secret || strings.HasPrefix(parsed.Scheme, "http") {
		return errors.New("the git URL holds credentials, which would be stored with the run; " +
			"give them with --git-token, or to git's credential helper")
	}
	return nil
}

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
	head, err := s.resolve(ctx, clone, address, func(revision string) string {
		if id := cmp.Or(clone.Commit(ctx, "origin/"+revision), clone.Commit(ctx, revision)); id != "" {
			return id
		}
		// A clone leaves out such names as refs/pull/1/head.
		if _, err := clone.Run(ctx, "fetch", "--quiet", "--", "origin", revision); err != nil {
			return ""
		}
		return clone.Commit(ctx, "FETCH_HEAD")
	})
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
	settings, _ := repo.List(ctx, "config", "--local", "-z", "--get-regexp", `^submodule\..*\.url$`) // it fails if there are none
	for _, setting := range settings {
		_, address, _ := strings.Cut(setting, "\n")
		if o.Allow != nil && o.Allow(address) != nil {
			return o.Allow(address)
		}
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
