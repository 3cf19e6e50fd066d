// Package source turns a git repository into a source archive, without writing to it.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// Limits on what goes in. Untracked files have lower ones, since a large
// amount of them is nearly always a missing line in .gitignore.
const (
	maxFiles          = 500_000
	maxSize           = 2 << 30
	maxUntrackedFiles = 20_000
	maxUntrackedSize  = 100 << 20
)

// Options choose what to take from a repository.
type Options struct {
	// Allow, if set, can refuse the URL of a remote's submodule.
	Allow func(address string) error
	// Ref is the revision to take. Empty takes a folder as it is, uncommitted work included.
	Ref string
	// ReviewBase adds the diff from where it and Ref part.
	ReviewBase string
	// VerifyBase takes the commit at which it and Ref part, and the change from there to Ref.
	VerifyBase string
	// SettingsAtBase takes a remote's greenlight.yaml from VerifyBase itself.
	SettingsAtBase bool
	// TakeRange, if set, is offered that change. The archive encloses it unless this reports true.
	TakeRange func(head *pb.RangeHead, patch []byte) bool
	// Since, if the repository has that commit, makes the history go back to it, as a merge commit needs.
	Since string
	// Warn, if set, is told of what goes in otherwise than the user would expect.
	Warn func(string)
}

// Root finds the top of the checkout that holds dir.
func Root(ctx context.Context, dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; give --repo a git repository or its URL", dir)
	}
	root, err := git.Repo{Dir: dir}.Run(ctx, "rev-parse", "--show-toplevel")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		dir, _ = filepath.Abs(dir)
		return "", fmt.Errorf("%s is not in a git repository; run this inside one, pass --repo, or run `git init`", dir)
	}
	return root, err
}

// Folder writes the archive of the checkout at root.
func Folder(ctx context.Context, root string, options Options, w io.Writer) (err error) {
	s := &snapshot{root: root, options: options}
	repo := git.Repo{Dir: root}
	s.manifest.Branch = Branch(ctx, repo, options.Ref)
	if options.Ref != "" {
		s.revision, err = s.resolve(ctx, repo, root, func(revision string) string { return repo.Commit(ctx, revision) })
		if missing, ok := errors.AsType[*missingError](err); ok {
			return fmt.Errorf("%w%s", err, fetchAdvice(ctx, repo, missing.revision))
		}
		if err != nil {
			return err
		}
	}
	return s.write(ctx, w)
}

// A snapshot is one source archive in the making.
type snapshot struct {
	root    string
	options Options
	// revision and reviewBase are commits. With no revision, the files at root are taken.
	revision, reviewBase string
	// rangeBase and rangeHead are the two ends of a range to verify.
	rangeBase, rangeHead string
	// settings, if not nil, take the place of the checkout's greenlight.yaml.
	settings *string
	// repo is the user's, but with an index and a place for new objects of our own.
	repo     git.Repo
	temp     string
	manifest tree.Manifest
	// indexed is when the user's index was written.
	indexed time.Time
}

func (s *snapshot) warn(text string) {
	if s.options.Warn != nil {
		s.options.Warn(text)
	}
}

func (s *snapshot) write(ctx context.Context, w io.Writer) (err error) {
	s.temp, err = os.MkdirTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.temp)
	s.repo, s.manifest.Format = git.Repo{Dir: s.root}, tree.Format
	steps := []func(context.Context) error{s.checkMerged, s.borrow, s.stage, s.commit, s.findBranches, s.writeGitDir, s.stageConfig}
	if s.revision != "" {
		steps = []func(context.Context) error{s.takeRevision, s.findBranches, s.writeGitDir, s.stageConfig}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if s.reviewBase != "" {
		if err := s.writeReview(ctx, s.reviewBase); err != nil {
			return err
		}
	}
	if s.rangeHead != "" {
		if err := s.takeRange(ctx); err != nil {
			return err
		}
	}
	return s.writeArchive(ctx, w)
}

func (s *snapshot) takeRevision(ctx context.Context) error {
	gitDir, err := s.repo.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	s.repo, err = s.checkOut(ctx, gitDir, s.revision)
	if err != nil {
		return fmt.Errorf("check out %s: %w", s.options.Ref, err)
	}
	s.manifest.Head, s.manifest.Base = s.revision, s.revision
	return s.checkSize(ctx, nil)
}

// checkSize refuses a repository over the limits before anything is read.
func (s *snapshot) checkSize(ctx context.Context, untracked []string) error {
	paths, err := s.repo.List(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	paths = append(paths, untracked...)
	if len(paths) > maxFiles {
		return fmt.Errorf("the repository has %d files, most of them in %s, and the limit is %d",
			len(paths), fullestFolder(paths), maxFiles)
	}
	var total, most int64
	var largest string
	for _, path := range paths {
		info, err := os.Lstat(filepath.Join(s.repo.Dir, path))
		if err != nil {
			continue
		}
		total += info.Size()
		if info.Size() > most {
			most, largest = info.Size(), path
		}
	}
	if total > maxSize {
		return fmt.Errorf("the repository's files are %d MiB, and the limit is %d MiB; the largest is %s (%d MiB)",
			total>>20, maxSize>>20, largest, most>>20)
	}
	return nil
}

func fullestFolder(paths []string) (fullest string) {
	counts := map[string]int{}
	for _, path := range paths {
		top, _, nested := strings.Cut(path, "/")
		if !nested {
			top = "."
		}
		counts[top]++
		if counts[top] > counts[fullest] {
			fullest = top
		}
	}
	return fullest + "/"
}

// The author of the commits that Greenlight makes.
const (
	AuthorName  = "Greenlight"
	AuthorEmail = "greenlight@localhost"
)

func writeFile(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(content), 0o600)
}
