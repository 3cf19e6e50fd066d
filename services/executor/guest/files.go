package guest

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

func kindOf(mode fs.FileMode) guestv1.Kind {
	switch {
	case mode.IsDir():
		return guestv1.Kind_KIND_FOLDER
	case mode&fs.ModeSymlink != 0:
		return guestv1.Kind_KIND_LINK
	case !mode.IsRegular():
		return guestv1.Kind_KIND_ABSENT
	case mode&0o100 != 0:
		return guestv1.Kind_KIND_EXECUTABLE
	}
	return guestv1.Kind_KIND_REGULAR
}

func (g *guest) read(call *guestv1.Read) (*guestv1.File, error) {
	name, stat := string(call.GetPath()), g.root.Lstat
	if call.GetFollow() {
		stat = g.root.Stat
	}
	info, err := stat(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &guestv1.File{Kind: guestv1.Kind_KIND_ABSENT}, nil
	}
	if err != nil {
		return nil, err
	}
	file := &guestv1.File{Kind: kindOf(info.Mode()), Size: info.Size()}
	switch {
	case file.GetKind() == guestv1.Kind_KIND_LINK:
		target, err := g.root.Readlink(name)
		file.Content = []byte(target)
		return file, err
	case !info.Mode().IsRegular() || info.Size() > call.GetMaxSize():
		return file, nil
	}
	opened, err := g.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	file.Content, err = io.ReadAll(io.LimitReader(opened, info.Size()))
	return file, err
}

func (g *guest) unpack(call *guestv1.Unpack, in io.Reader) error {
	for _, name := range call.GetRemove() {
		err := g.root.RemoveAll(string(name))
		if err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
		g.removeEmptyFolders(path.Dir(string(name)))
	}
	archive := tar.NewReader(in)
	made := map[string]bool{".": true}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := g.extract(header, archive, made); err != nil {
			return err
		}
	}
}

// removeEmptyFolders goes upwards from dir. Git keeps no empty folder, so a checkout of the result would have none.
func (g *guest) removeEmptyFolders(dir string) {
	for dir != "." && g.isFolder(dir) {
		if err := g.root.Remove(dir); err != nil {
			return
		}
		dir = path.Dir(dir)
	}
}

// extract writes one entry of an archive. made holds the folders that are known to exist.
func (g *guest) extract(header *tar.Header, content io.Reader, made map[string]bool) error {
	name := path.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		return g.makeFolder(name, made)
	}
	if err := g.makeFolder(path.Dir(name), made); err != nil {
		return err
	}
	err := g.write(name, header, content)
	g.watched.written(g.root.Name(), name)
	return err
}

func (g *guest) isFolder(name string) bool {
	info, err := g.root.Lstat(name)
	return err == nil && info.IsDir()
}

// makeFolder replaces any file or link on the way, so nothing is written through one.
func (g *guest) makeFolder(name string, made map[string]bool) error {
	if made[name] {
		return nil
	}
	made[name] = true
	if err := g.makeFolder(path.Dir(name), made); err != nil {
		return err
	}
	if g.isFolder(name) {
		return nil
	}
	_ = g.root.Remove(name)
	return g.root.Mkdir(name, 0o755)
}

// write dates a file by its header, or now if that has no time.
func (g *guest) write(name string, header *tar.Header, content io.Reader) error {
	modified := header.ModTime
	old, err := g.root.Lstat(name)
	if err == nil {
		// Python takes its bytecode for fresh if the source has the same size and second.
		if old.Size() == header.Size && old.ModTime().Unix() >= time.Now().Unix() {
			modified = old.ModTime().Add(time.Second)
		}
		if err := g.root.RemoveAll(name); err != nil {
			return err
		}
	}
	if header.Typeflag == tar.TypeSymlink {
		return g.root.Symlink(header.Linkname, name)
	}
	file, err := g.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	if err != nil || modified.Unix() <= 0 {
		return err
	}
	return g.root.Chtimes(name, modified, modified)
}
