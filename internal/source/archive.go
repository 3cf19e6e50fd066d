package source

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/tree"
)

// The modes of git's index and trees, other than that of a plain file.
const (
	modeSubmodule  = "160000"
	modeLink       = "120000"
	modeExecutable = "100755"
)

// writeArchive zips the checkout and the staged .git. It stores no times, so
// the same checkout gives the same bytes, and finds its prepared image again.
func (s *snapshot) writeArchive(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	archive := zip.NewWriter(buffered)
	if err := s.addCheckout(ctx, archive, s.repo, ""); err != nil {
		return err
	}
	if err := s.stageManifest(); err != nil {
		return err
	}
	err := s.addStaged(archive)
	return errors.Join(err, archive.Close(), buffered.Flush())
}

func (s *snapshot) stageManifest() error {
	manifest, err := json.Marshal(s.manifest)
	if err != nil {
		return err
	}
	return writeFile(s.staged(tree.ManifestPath), string(manifest))
}

func (s *snapshot) addStaged(archive *zip.Writer) error {
	return fs.WalkDir(os.DirFS(s.staged("")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return addFile(archive, path, 0o644, s.staged(path))
	})
}

// addCheckout adds the files in a repository's index as they are on disk, where
// filters and line endings have already been applied.
func (s *snapshot) addCheckout(ctx context.Context, archive *zip.Writer, repo git.Repo, prefix string) error {
	entries, err := repo.List(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	committed := filepath.Join(s.temp, "overlooked")
	if err := s.checkOutOverlooked(ctx, entries, committed); err != nil {
		return err
	}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		name, onDisk := prefix+path, filepath.Join(repo.Dir, path)
		if overlooked(entry) {
			onDisk = filepath.Join(committed, path)
		}
		switch modeIn(entry) {
		case modeSubmodule:
			err = s.addSubmodule(ctx, archive, repo, prefix, path, strings.Fields(about)[2])
		case modeLink:
			err = addFile(archive, name, fs.ModeSymlink|0o777, onDisk)
		case modeExecutable:
			err = addFile(archive, name, 0o755, onDisk)
		default:
			err = addFile(archive, name, 0o644, onDisk)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// overlooked spots, in `ls-files -v --stage`, a file whose state on disk git is told to ignore:
// one outside a sparse checkout, or a local setting that must not be committed.
func overlooked(entry string) bool { return entry[0] != 'H' && modeIn(entry) != modeSubmodule }

// modeIn gives the mode in an entry of `ls-files -v --stage`, which begins as in "H 100644 ".
func modeIn(entry string) string { return entry[2:8] }

// checkOutOverlooked writes such files to dir as the base has them, so that what is checked is what is delivered.
func (s *snapshot) checkOutOverlooked(ctx context.Context, entries []string, dir string) error {
	var paths strings.Builder
	for _, entry := range entries {
		if overlooked(entry) {
			_, path, _ := strings.Cut(entry, "\t")
			paths.WriteString(path + "\x00")
		}
	}
	if paths.Len() == 0 {
		return nil
	}
	index := s.repo.WithIndex(s.staged(".git/index"))
	_, err := index.Feed(ctx, paths.String(), "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
	return err
}

func addFile(archive *zip.Writer, name string, mode fs.FileMode, onDisk string) error {
	var content io.Reader
	if target, err := os.Readlink(onDisk); err == nil {
		content, mode = strings.NewReader(target), fs.ModeSymlink|0o777
	} else {
		file, err := os.Open(onDisk)
		if err != nil {
			return err
		}
		defer file.Close()
		content = file
	}
	header := &zip.FileHeader{Name: name, Method: zip.Store}
	header.SetMode(mode)
	w, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, content)
	return err
}
