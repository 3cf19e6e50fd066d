package source

import (
	"context"
	"errors"
	"fmt"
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

// checkMerged refuses what would be committed with its conflict markers, or without its second parent.
func (s *snapshot) checkMerged(ctx context.Context) error {
	const advice = "finish or abort it, or leave it out with --ref HEAD"
	unmerged, err := s.repo.List(ctx, "ls-files", "-z", "--unmerged")
	if len(unmerged) > 0 {
		_, path, _ := strings.Cut(unmerged[0], "\t")
		return fmt.Errorf("a merge is unfinished, with a conflict in %s; %s", path, advice)
	}
	if gitFile(ctx, s.repo, "MERGE_HEAD") != "" {
		return errors.New("a merge is unfinished; " + advice)
	}
	return err
}

// borrow lets git read the user's index and objects, and write to ours.
func (s *snapshot) borrow(ctx context.Context) error {
	theirs, err := gitPath(ctx, s.repo, "index")
	if err != nil {
		return err
	}
	index := filepath.Join(s.temp, "index")
	if info, err := os.Stat(theirs); err == nil {
		s.indexed = info.ModTime()
		data, readErr := os.ReadFile(theirs)
		writeErr := os.WriteFile(index, data, 0o600)
		// Git tells by the index's time which files may have changed without a trace.
		timeErr := os.Chtimes(index, time.Time{}, info.ModTime())
		if err := errors.Join(readErr, writeErr, timeErr); err != nil {
			return err
		}
	}
	s.repo, err = borrowObjects(ctx, s.repo.WithIndex(index), filepath.Join(s.temp, "objects"))
	return err
}

// stage brings our index up to date with the files on disk.
func (s *snapshot) stage(ctx context.Context) error {
	args := []string{"ls-files", "-z", "--others", "--exclude-standard"}
	for _, pattern := range tree.Litter {
		args = append(args, "--exclude="+pattern)
	}
	untracked, err := s.repo.List(ctx, args...)
	if err != nil {
		return err
	}
	exists := func(path string) bool {
		_, err := os.Lstat(filepath.Join(s.root, path))
		return err == nil
	}
	untracked = slices.DeleteFunc(untracked, func(path string) bool { return tree.InTarget(path, exists) })
	if len(untracked) > maxUntrackedFiles {
		return fmt.Errorf("%d files are untracked, most of them in %s, and the limit is %d; add them to .gitignore or commit them",
			len(untracked), fullestFolder(untracked), maxUntrackedFiles)
	}
	var add strings.Builder
	for _, path := range untracked {
		info, err := os.Lstat(filepath.Join(s.repo.Dir, path))
		if err != nil || info.IsDir() { // gone again, or a repository of its own
			continue
		}
		if info.Size() > maxUntrackedSize {
			return fmt.Errorf("the untracked file %s is %d MiB, and the limit is %d MiB; add it to .gitignore or commit it",
				path, info.Size()>>20, maxUntrackedSize>>20)
		}
		add.WriteString(path + "\x00")
	}
	if err := s.checkSize(ctx, untracked); err != nil {
		return err
	}
	staging := s.repo.With("GIT_CONFIG_PARAMETERS='core.splitIndex=false' 'core.safecrlf=false' " +
		"'core.trustctime=true' 'core.checkStat=default'")
	if err := s.distrustRecent(ctx, staging); err != nil {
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
func (s *snapshot) distrustRecent(ctx context.Context, staging git.Repo) error {
	entries, err := staging.List(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	var recent strings.Builder
	for _, entry := range entries {
		if entry[0] != 'H' { // git is told to ignore its state on disk
			continue
		}
		_, path, _ := strings.Cut(entry, "\t")
		var stat unix.Stat_t
		statErr := unix.Lstat(filepath.Join(s.repo.Dir, path), &stat)
		if statErr == nil && stat.Ctim.Nano() >= s.indexed.UnixNano() {
			recent.WriteString(entry[2:] + "\x00")
		}
	}
	if recent.Len() == 0 {
		return nil
	}
	_, err = staging.Feed(ctx, recent.String(), "update-index", "-z", "--index-info")
	return err
}

// commit pins the base: HEAD, or a commit on it with the uncommitted work. That
// one takes HEAD's time, so that the same files always give the same base.
func (s *snapshot) commit(ctx context.Context) error {
	m := &s.manifest
	m.Head = s.repo.Commit(ctx, "HEAD")
	staged, err := s.repo.Run(ctx, "write-tree")
	if err != nil {
		return err
	}
	args := []string{
		"commit-tree", "--no-gpg-sign", "-m", "Keep uncommitted work", "-m", "The files as they stood when Greenlight started.", staged,
	}
	var when int64
	differences := []string{"ls-tree", "-r", "-z", "--name-only", staged}
	if m.Head != "" {
		seconds, err := s.repo.Run(ctx, "rev-list", "-1", "--timestamp", m.Head)
		if err != nil {
			return err
		}
		when, _ = strconv.ParseInt(strings.Fields(seconds)[0], 10, 64)
		args = append(args, "-p", m.Head)
		differences = []string{"diff-tree", "-r", "-z", "--name-only", m.Head, staged}
	}
	changed, err := s.repo.List(ctx, differences...)
	if err != nil {
		return err
	}
	const mostNamed = 20
	m.UncommittedPaths = changed[:min(len(changed), mostNamed)]
	m.Uncommitted = len(changed)
	m.Base = m.Head
	if m.Uncommitted > 0 || m.Head == "" {
		m.Base, err = s.repo.As(AuthorName, AuthorEmail, time.Unix(when, 0)).Run(ctx, args...)
	}
	return err
}
