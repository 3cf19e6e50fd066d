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

// ConfigName is the repository's configuration file.
const ConfigName = "greenlight.yaml"

// writeArchive zips the checkout and the staged .git. It stores no times, so
// the same checkout gives the same bytes, and finds its prepared image again.
func (t *taking) writeArchive(ctx context.Context, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	archive := zip.NewWriter(buffered)
	if err := t.addCheckout(ctx, archive, t.repo, ""); err != nil {
		return err
	}
	manifest, err := json.Marshal(t.manifest)
	if err := errors.Join(err, writeFile(t.staged(tree.ManifestPath), string(manifest))); err != nil {
		return err
	}
	err = fs.WalkDir(os.DirFS(t.staged("")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return addFile(archive, path, 0o644, t.staged(path))
	})
	return errors.Join(err, archive.Close(), buffered.Flush())
}

func (t *taking) stageConfig(context.Context) error {
	name, config, err := ReadConfig(t.repo.Dir)
	if err != nil || name == "" {
		return err
	}
	return writeFile(t.staged(tree.ConfigPath), string(config))
}

// addCheckout adds the files in a repository's index as they are on disk, where
// filters and line endings have already been applied.
func (t *taking) addCheckout(ctx context.Context, archive *zip.Writer, repo git.Repo, prefix string) error {
	entries, err := repo.List(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return err
	}
	committed := filepath.Join(t.temp, "overlooked")
	if err := t.checkOutOverlooked(ctx, entries, committed); err != nil {
		return err
	}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		name, onDisk := prefix+path, filepath.Join(repo.Dir, path)
		if overlooked(entry) {
			onDisk = filepath.Join(committed, path)
		}
		switch entry[2:8] {
		case "160000":
			err = t.addSubmodule(ctx, archive, repo, prefix, path, strings.Fields(about)[2])
		case "120000":
			err = addFile(archive, name, fs.ModeSymlink|0o777, onDisk)
		case "100755":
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
func overlooked(entry string) bool { return entry[0] != 'H' && entry[2:8] != "160000" }

// checkOutOverlooked writes such files to dir as the base has them, so that what is checked is what is delivered.
func (t *taking) checkOutOverlooked(ctx context.Context, entries []string, dir string) error {
	var paths strings.Builder
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); overlooked(entry) {
			paths.WriteString(path + "\x00")
		}
	}
	if paths.Len() == 0 {
		return nil
	}
	_, err := t.repo.With("GIT_INDEX_FILE="+t.staged(".git/index")).Feed(ctx, paths.String(), "checkout-index", "--prefix="+dir+"/", "-z", "--stdin")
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
	if err == nil {
		_, err = io.Copy(w, content)
	}
	return err
}
