package layer

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
	"time"
)

// removedRecord marks an entry as a deletion. A name such as .wh.FILE, as images have it, could be that of a real file.
const removedRecord = "GREENLIGHT.removed"

// tick bounds how far the clock that dates files lags the real one.
const tick = 12 * time.Millisecond

// A stamp differs whenever a file does: no program can set the change time.
type stamp struct {
	changed int64
	inode   uint64
}

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{changed: stat.Ctim.Nano(), inode: stat.Ino}
}

// A Snapshot is the state of a tree's files at one time.
type Snapshot struct {
	root    string
	skipped []string
	// folders has the entries of each folder, by its path from the root.
	folders map[string]map[string]stamp
}

// Take notes every file below root, but for some paths, such as "proc", which no layer will hold.
func Take(root string, skipped ...string) *Snapshot {
	s := &Snapshot{root: root, skipped: skipped, folders: map[string]map[string]stamp{}}
	s.note(".")
	time.Sleep(tick) // so that any later change gets a later time
	return s
}

func (s *Snapshot) note(dir string) {
	entries, _ := s.list(dir) // what this user cannot read, it can hardly change
	stamps := make(map[string]stamp, len(entries))
	for _, info := range entries {
		stamps[info.Name()] = stampOf(info)
		if info.IsDir() {
			s.note(path.Join(dir, info.Name()))
		}
	}
	s.folders[dir] = stamps
}

func (s *Snapshot) list(dir string) (found []fs.FileInfo, err error) {
	entries, err := os.ReadDir(path.Join(s.root, dir))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if slices.Contains(s.skipped, path.Join(dir, entry.Name())) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		found = append(found, info)
	}
	return found, nil
}

// Capture writes the layer of all that has changed since the snapshot. Nothing may write to the tree meanwhile.
func (s *Snapshot) Capture(to io.Writer) error {
	packed, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // the level is valid
	c := capture{Snapshot: s, archive: tar.NewWriter(packed), linked: map[fileID]string{}}
	if err := c.addChanges(".", nil, true); err != nil {
		return err
	}
	return errors.Join(c.archive.Close(), packed.Close())
}

type fileID struct{ device, inode uint64 }

type capture struct {
	*Snapshot
	archive *tar.Writer
	// linked has the first name of each file with several.
	linked map[fileID]string
}

// addChanges descends even into a folder that has not itself changed, as the files in it may have.
// It then adds the folder too, whose time their restoring would change. added says that this is not needed.
func (c *capture) addChanges(dir string, own fs.FileInfo, added bool) error {
	entries, err := c.list(dir)
	if errors.Is(err, fs.ErrPermission) && !added {
		return nil
	}
	if err != nil {
		return err
	}
	before := c.folders[dir]
	differs := func(info fs.FileInfo) bool { return stampOf(info) != before[info.Name()] }
	if !added && slices.ContainsFunc(entries, differs) {
		if err := c.add(dir, own); err != nil {
			return fmt.Errorf("/%s: %w", dir, err)
		}
	}
	removed := maps.Clone(before)
	for _, info := range entries {
		name := path.Join(dir, info.Name())
		delete(removed, info.Name())
		if differs(info) {
			if err := c.add(name, info); err != nil {
				return fmt.Errorf("/%s: %w", name, err)
			}
		}
		if info.IsDir() {
			if err := c.addChanges(name, info, differs(info)); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(removed)) {
		if err := c.addRemoval(path.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *capture) addRemoval(name string) error {
	return c.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, PAXRecords: map[string]string{removedRecord: "1"}})
}

func (c *capture) add(name string, info fs.FileInfo) (err error) {
	at := path.Join(c.root, name)
	stat := info.Sys().(*syscall.Stat_t)
	header := &tar.Header{
		Name: name, Mode: int64(stat.Mode &^ syscall.S_IFMT), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime(),
		Format: tar.FormatPAX, // which keeps nanoseconds
	}
	id := fileID{stat.Dev, stat.Ino}
	switch kind := info.Mode().Type(); {
	case kind == fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case kind == fs.ModeNamedPipe:
		header.Typeflag = tar.TypeFifo
	case kind == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(at)
	case !kind.IsRegular():
		return c.addRemoval(name) // of whatever the image has there
	case stat.Nlink > 1 && c.linked[id] != "":
		header.Typeflag, header.Linkname = tar.TypeLink, c.linked[id]
	default:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if stat.Nlink > 1 {
			c.linked[id] = name
		}
	}
	if err != nil {
		return err
	}
	header.PAXRecords, err = readAttributes(at)
	if err != nil {
		return err
	}
	if err := c.archive.WriteHeader(header); err != nil || header.Size == 0 {
		return err
	}
	file, err := os.Open(at)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(c.archive, file, header.Size)
	return err
}
