package source

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// Advance writes the archive of a commit that builds on another archive's base, with no need of the user's repository.
// repo holds the objects of both and no others, and changes are how the commit's files differ from the base's.
func Advance(ctx context.Context, base *tree.Archive, repo git.Repo, commit string, changes []*pb.Change, w io.Writer) (err error) {
	s := &snapshot{repo: repo, manifest: base.Manifest}
	s.manifest.Head, s.manifest.Base = commit, commit
	s.manifest.Uncommitted, s.manifest.UncommittedPaths = 0, nil
	s.temp, err = os.MkdirTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(s.temp)
	if err := s.advanceGitDir(ctx); err != nil {
		return err
	}

	buffered := bufio.NewWriterSize(w, 256<<10)
	archive := zip.NewWriter(buffered)
	if err := s.copyUnchanged(archive, base, changes); err != nil {
		return err
	}
	for _, change := range changes {
		if err := addChange(archive, change); err != nil {
			return err
		}
	}
	err = s.addStaged(archive)
	return errors.Join(err, archive.Close(), buffered.Flush())
}

// advanceGitDir stages the files of .git that depend on the base.
func (s *snapshot) advanceGitDir(ctx context.Context) error {
	if err := writeFile(s.staged(".git/"+workBranch), s.manifest.Base+"\n"); err != nil {
		return err
	}
	if err := s.writeIndex(ctx); err != nil {
		return err
	}
	objects, err := s.repo.Run(ctx, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	if err := s.packObjects(ctx, objects); err != nil {
		return err
	}
	return s.stageManifest()
}

// copyUnchanged copies the entries that neither a change nor a staged file replaces.
func (s *snapshot) copyUnchanged(archive *zip.Writer, base *tree.Archive, changes []*pb.Change) error {
	replaced := map[string]bool{}
	for _, change := range changes {
		replaced[change.GetPath()] = true
	}
	err := fs.WalkDir(os.DirFS(s.staged("")), ".", func(path string, _ fs.DirEntry, err error) error {
		replaced[path] = true
		return err
	})
	if err != nil {
		return err
	}
	for _, entry := range base.Entries() {
		if replaced[strings.TrimSuffix(entry.Name, "/")] {
			continue
		}
		if err := archive.Copy(entry); err != nil {
			return err
		}
	}
	return nil
}

func addChange(archive *zip.Writer, change *pb.Change) error {
	if tree.Deleted(change) {
		return nil
	}
	header := &zip.FileHeader{Name: change.GetPath(), Method: zip.Store}
	header.SetMode(tree.Perm(change.GetMode()))
	if change.GetMode() == pb.FileMode_FILE_MODE_LINK {
		header.SetMode(fs.ModeSymlink | 0o777)
	}
	w, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = w.Write(change.GetContent())
	return err
}
