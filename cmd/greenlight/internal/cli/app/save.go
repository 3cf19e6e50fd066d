package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Save makes a private file, which is there whole or not at all. The names - and "" are standard output.
func Save(name string, fill func(*os.File) error) error {
	if name == "-" || name == "" {
		return fill(os.Stdout)
	}
	// A link, a pipe or a device is written to, not replaced.
	info, err := os.Lstat(name)
	if err == nil && !info.Mode().IsRegular() {
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		return cmp.Or(fill(file), file.Close())
	}
	draft, err := os.CreateTemp(filepath.Dir(name), ".greenlight-part-")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", name, failure.Err)
	}
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(fill(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

// SaveNew is Save for what must not take the place of an earlier file.
func SaveNew(name string, fill func(*os.File) error) error {
	_, err := os.Lstat(name)
	if err == nil && name != "-" {
		return fmt.Errorf("%s exists, and is never overwritten; give another name", name)
	}
	return Save(name, fill)
}
