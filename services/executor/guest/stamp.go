package guest

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// tick bounds how far the clock that dates files lags the real one. A file
// dated within it could change again and keep its stamp.
const tick = 12 * time.Millisecond

// A stamp differs whenever a file does: no program can set the change time.
type stamp struct {
	kind          guestv1.Kind
	size, changed int64
	inode         uint64
}

var (
	// anyFolder is the stamp of every folder, as what changes in one is found from its entries.
	anyFolder = stamp{kind: guestv1.Kind_KIND_FOLDER}
	gone      = stamp{}
	// untrusted equals no real stamp, so its file is reported next time too.
	untrusted = stamp{kind: guestv1.Kind_KIND_REGULAR, size: -1}
)

func stampAt(name string) stamp {
	var stat unix.Stat_t
	if err := unix.Lstat(name, &stat); err != nil {
		return gone
	}
	return stampOf(&stat)
}

func stampOf(stat *unix.Stat_t) stamp {
	mode := fs.FileMode(stat.Mode & 0o777)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return anyFolder
	case unix.S_IFLNK:
		mode = fs.ModeSymlink
	case unix.S_IFREG:
	default:
		mode = fs.ModeIrregular
	}
	return stamp{kind: kindOf(mode), size: stat.Size, changed: stat.Ctim.Nano(), inode: stat.Ino}
}
