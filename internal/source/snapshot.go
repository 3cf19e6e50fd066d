// Package source turns a git repository into a source archive, without writing to it.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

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
	t := &taking{root: root, options: options}
	if options.Ref != "" {
		if t.revision, t.reviewBase, err = options.resolve(root, func(revision string) string { return git.Repo{Dir: root}.Commit(ctx, revision) }); err != nil {
			return err
		}
	}
	return t.snapshot(ctx, w)
}

// A taking is one snapshot in progress.
type taking struct {
	root    string
	options Options
	// revision and reviewBase are commits. With no revision, the files at root are taken.
	revision, reviewBase string
	// repo is the user's, but with an index and a place for new objects of our own.
	repo     git.Repo
	temp     string
	manifest tree.Manifest
	// indexed is when the user's index was written.
	indexed time.Time
}

func (t *taking) warn(text string) {
	if t.options.Warn != nil {
		t.options.Warn(text)
	}
}

func (t *taking) snapshot(ctx context.Context, w io.Writer) (err error) {
	if t.temp, err = os.MkdirTemp("", "greenlight-source-"); err != nil {
		return err
	}
	defer os.RemoveAll(t.temp)
	t.repo, t.manifest.Format = git.Repo{Dir: t.root}, tree.Format
	steps := []func(context.Context) error{t.checkMerged, t.borrow, t.stage, t.commit, t.findBranches, t.writeGitDir, t.stageConfig}
	if t.revision != "" {
		steps = []func(context.Context) error{t.takeRevision, t.findBranches, t.writeGitDir, t.stageConfig}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if t.reviewBase != "" {
		if err := t.writeReview(ctx, t.reviewBase); err != nil {
			return err
		}
	}
	return t.writeArchive(ctx, w)
}

func (t *taking) takeRevision(ctx context.Context) error {
	gitDir, err := t.repo.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	if t.repo, err = t.checkOut(ctx, gitDir, t.revision); err != nil {
		return fmt.Errorf("check out %s: %w", t.options.Ref, err)
	}
	t.manifest.Head, t.manifest.Base = t.revision, t.revision
	return t.checkSize(ctx, nil)
}

// checkMerged refuses what would be committed with its conflict markers, or without its second parent.
func (t *taking) checkMerged(ctx context.Context) error {
	const advice = "finish or abort it, or leave it out with --ref HEAD"
	unmerged, err := t.repo.List(ctx, "ls-files", "-z", "--unmerged")
	if len(unmerged) > 0 {
		_, path, _ := strings.Cut(unmerged[0], "\t")
		return fmt.Errorf("a merge is unfinished, with a conflict in %s; %s", path, advice)
	}
	if gitFile(ctx, t.repo, "MERGE_HEAD") != "" {
		return errors.New("a merge is unfinished; " + advice)
	}
	return err
}

// borrow lets git read the user's index and objects, and write to ours.
func (t *taking) borrow(ctx context.Context) error {
	theirs, err := gitPath(ctx, t.repo, "index")
	if err != nil {
		return err
	}
	index := filepath.Join(t.temp, "index")
	if info, err := os.Stat(theirs); err == nil {
		t.indexed = info.ModTime()
		data, err := os.ReadFile(theirs)
		// Git tells by the index's time which files may have changed without a trace.
		if err := errors.Join(err, os.WriteFile(index, data, 0o600), os.Chtimes(index, time.Time{}, info.ModTime())); err != nil {
			return err
		}
	}
	t.repo, err = borrowObjects(ctx, t.repo.With("GIT_INDEX_FILE="+index), filepath.Join(t.temp, "objects"))
	return err
}

// stage brings our index up to date with the files on disk.
func (t *taking) stage(ctx context.Context) error {
	args := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	for _, pattern := range tree.Litter {
		args = append(args, "--exclude="+pattern)
	}
	untracked, err := t.repo.List(ctx, args...)
	if err != nil {
		return err
	}
	exists := func(path string) bool { _, err := os.Lstat(filepath.Join(t.root, path)); return err == nil }
	if untracked = slices.DeleteFunc(untracked, func(path string) bool { return tree.InTarget(path, exists) }); len(untracked) > maxUntrackedFiles {
		return fmt.Errorf("%d files are untracked, most of them in %s, and the limit is %d; add them to .gitignore or commit them",
			len(untracked), fullestFolder(untracked), maxUntrackedFiles)
	}
	var add strings.Builder
	for _, path := range untracked {
		info, err := os.Lstat(filepath.Join(t.repo.Dir, path))
		if err != nil || info.IsDir() { // gone again, or a repository of its own
			continue
		}
		if info.Size() > maxUntrackedSize {
			return fmt.Errorf("the untracked file %s is %d MiB, and the limit is %d MiB; add it to .gitignore or commit it",
				path, info.Size()>>20, maxUntrackedSize>>20)
		}
		add.WriteString(path + "\x00")
	}
	if err := t.checkSize(ctx, untracked); err != nil {
		return err
	}
	staging := t.repo.With("GIT_CONFIG_PARAMETERS='core.splitIndex=false' 'core.safecrlf=false' 'core.trustctime=true' 'core.checkStat=default'")
	if err := t.distrustRecent(ctx, staging); err != nil {
		return err
	}
	if _, err := staging.Run(ctx, "add", "--update"); err != nil {
		return err
	}
	_, err = staging.Feed(ctx, add.String(), "update-index", "--add", "--replace", "-z", "--stdin")
	return err
}

// distrustRecent makes git read the files that changed after the index was written.
// It compares times in whole seconds, so could take one of them for unchanged.
func (t *taking) distrustRecent(ctx context.Context, staging git.Repo) error {
	entries, err := staging.List(ctx, "ls-files", "-z", "-v", "--stage")
	var recent strings.Builder
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		var stat unix.Stat_t
		if entry[0] == 'H' && unix.Lstat(filepath.Join(t.repo.Dir, path), &stat) == nil && stat.Ctim.Nano() >= t.indexed.UnixNano() {
			recent.WriteString(entry[2:] + "\x00")
		}
	}
	if err == nil && recent.Len() > 0 {
		_, err = staging.Feed(ctx, recent.String(), "update-index", "-z", "--index-info")
	}
	return err
}

// checkSize refuses a repository over the limits before anything is read.
func (t *taking) checkSize(ctx context.Context, untracked []string) error {
	paths, err := t.repo.List(ctx, "ls-files", "-z")
	if err != nil {
		return err
	}
	if paths = append(paths, untracked...); len(paths) > maxFiles {
		return fmt.Errorf("the repository has %d files, most of them in %s, and the limit is %d", len(paths), fullestFolder(paths), maxFiles)
	}
	var total, most int64
	var largest string
	for _, path := range paths {
		if info, err := os.Lstat(filepath.Join(t.repo.Dir, path)); err == nil {
			if total += info.Size(); info.Size() > most {
				most, largest = info.Size(), path
			}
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
		if counts[top]++; counts[top] > counts[fullest] {
			fullest = top
		}
	}
	return fullest + "/"
}

// commit pins the base: HEAD, or a commit on it with the uncommitted work. That
// one takes HEAD's time, so that the same files always give the same base.
func (t *taking) commit(ctx context.Context) error {
	m := &t.manifest
	m.Head = t.repo.Commit(ctx, "HEAD")
	staged, err := t.repo.Run(ctx, "write-tree")
	if err != nil {
		return err
	}
	args, when := []string{"commit-tree", "--no-gpg-sign", "-m", "Keep uncommitted work", "-m", "The files as they stood when Greenlight started.", staged}, int64(0)
	differences := []string{"ls-tree", "-r", "-z", "--name-only", staged}
	if m.Head != "" {
		seconds, err := t.repo.Run(ctx, "rev-list", "-1", "--timestamp", m.Head)
		if err != nil {
			return err
		}
		when, _ = strconv.ParseInt(strings.Fields(seconds)[0], 10, 64)
		args = append(args, "-p", m.Head)
		differences = []string{"diff-tree", "-r", "-z", "--name-only", m.Head, staged}
	}
	changed, err := t.repo.List(ctx, differences...)
	if err != nil {
		return err
	}
	m.UncommittedPaths = changed[:min(len(changed), 20)]
	if m.Base, m.Uncommitted = m.Head, len(changed); m.Uncommitted > 0 || m.Head == "" {
		m.Base, err = t.repo.As(AuthorName, AuthorEmail, time.Unix(when, 0)).Run(ctx, args...)
	}
	return err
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
