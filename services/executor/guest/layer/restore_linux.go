package layer

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// Restore lays a layer over a tree that is as the layer's was at its snapshot.
func Restore(root string, layer io.Reader) error {
	unpacked, err := gzip.NewReader(layer)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unpacked)
	var folders []*tar.Header
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if err := restoreEntry(root, header, archive); err != nil {
			return fmt.Errorf("/%s: %w", header.Name, err)
		}
		if header.Typeflag == tar.TypeDir {
			folders = append(folders, header)
		}
	}
	// Last, as a folder may be read-only, and filling it changes its time.
	for _, header := range slices.Backward(folders) {
		if err := setMetadata(path.Join(root, header.Name), header); err != nil {
			return fmt.Errorf("/%s: %w", header.Name, err)
		}
	}
	_, err = io.Copy(io.Discard, unpacked) // the checksum is at the end
	return err
}

func restoreEntry(root string, header *tar.Header, content io.Reader) (err error) {
	at := path.Join(root, header.Name)
	switch {
	case header.PAXRecords[removedRecord] != "":
		return remove(at)
	case header.Typeflag == tar.TypeDir:
		return makeFolder(at)
	case header.Typeflag == tar.TypeLink:
		return replace(at, func() error { return os.Link(path.Join(root, header.Linkname), at) })
	case header.Typeflag == tar.TypeSymlink:
		err = replace(at, func() error { return os.Symlink(header.Linkname, at) })
	case header.Typeflag == tar.TypeFifo:
		err = replace(at, func() error { return unix.Mkfifo(at, 0o600) })
	default:
		err = writeFile(at, content)
	}
	if err != nil {
		return err
	}
	return setMetadata(at, header)
}

// replace makes a file, after removing what is in its way, if anything is.
func replace(at string, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := remove(at); err != nil {
		return err
	}
	return create()
}

// remove also takes read-only folders, as a cache of Go modules has, from a user who is not root.
func remove(at string) error {
	err := os.RemoveAll(at)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	info, _ := os.Lstat(at)
	if info == nil || !info.IsDir() {
		return err
	}
	if denied := os.Chmod(at, 0o700); denied != nil {
		return err
	}
	entries, _ := os.ReadDir(at)
	for _, entry := range entries {
		_ = remove(path.Join(at, entry.Name()))
	}
	return os.Remove(at)
}

func makeFolder(at string) error {
	info, err := os.Lstat(at)
	if err == nil && info.IsDir() {
		_ = os.Chmod(at, info.Mode()|0o700) // another's folder may be writable all the same
		return nil
	}
	return replace(at, func() error { return os.Mkdir(at, 0o700) })
}

func writeFile(at string, content io.Reader) error {
	var file *os.File
	err := replace(at, func() (err error) {
		file, err = os.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if errors.Is(err, fs.ErrPermission) { // the user may write the file, and not its folder
		file, err = os.OpenFile(at, os.O_WRONLY|os.O_TRUNC|unix.O_NOFOLLOW, 0)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// setMetadata gives the owner first, since that clears a file's setuid bit and its capabilities.
func setMetadata(at string, header *tar.Header) error {
	if os.Geteuid() != 0 && header.Uid != os.Geteuid() {
		return nil // such as /tmp: setup wrote there, and could no more change the rest than this user can
	}
	if err := os.Lchown(at, header.Uid, header.Gid); err != nil {
		return err
	}
	if header.Typeflag != tar.TypeSymlink {
		if err := writeAttributes(at, header.PAXRecords); err != nil {
			return err
		}
		if err := unix.Chmod(at, uint32(header.Mode)); err != nil {
			return err
		}
	}
	modified := unix.Timespec{Sec: header.ModTime.Unix(), Nsec: int64(header.ModTime.Nanosecond())}
	return unix.UtimesNanoAt(unix.AT_FDCWD, at, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
}
