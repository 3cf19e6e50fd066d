package merge

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/greenlight/greenlight/internal/git"
)

// Borrow makes a bare repository in an empty folder, which reads the objects of another and writes nothing there.
// It has none of that one's settings, so it merges as a gateway would.
func Borrow(ctx context.Context, from git.Repo, dir string) (git.Repo, error) {
	format, err := from.Run(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return git.Repo{}, err
	}
	common, err := from.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return git.Repo{}, err
	}
	scratch, err := git.InitBare(ctx, dir, format)
	if err != nil {
		return scratch, err
	}
	if err := AddObjects(dir, filepath.Join(common, "objects")); err != nil {
		return scratch, err
	}
	shallow, err := os.ReadFile(filepath.Join(common, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return scratch, nil
	}
	if err != nil {
		return scratch, err
	}
	return scratch, os.WriteFile(filepath.Join(dir, "shallow"), shallow, 0o600)
}

// AddObjects lets the bare repository in dir read another folder of objects.
func AddObjects(dir, objects string) error {
	alternates, err := os.OpenFile(filepath.Join(dir, "objects", "info", "alternates"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = alternates.WriteString(objects + "\n")
	return errors.Join(err, alternates.Close())
}
