package guest

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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

// A watcher remembers the entries of some folders. A watched folder's parent is watched too. It looks at every
// file each time: inotify would be quicker, but is not told of a write through a memory map or another hard link.
type watcher struct {
	mu      sync.Mutex
	folders map[string]*folder
}

type folder struct {
	// own is the folder's stamp when its names were last read.
	own     stamp
	entries map[string]stamp
	// unreadable is set in the result of a comparison that could not look at every entry.
	unreadable bool
}

var (
	isFolder, gone = stamp{kind: guestv1.Kind_KIND_FOLDER}, stamp{}
	// untrusted equals no real stamp, so its file is reported next time too.
	untrusted = stamp{kind: guestv1.Kind_KIND_REGULAR, size: -1}
)

func (w *watcher) scan(workspace string, call *guestv1.Scan) (changed []*guestv1.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var dirs []string
	for _, dir := range call.GetAdd() {
		dirs = append(dirs, string(dir))
		w.folder(string(dir))
	}
	if dirs == nil {
		// By length, so that a parent comes before what is in it.
		dirs = slices.SortedFunc(maps.Keys(w.folders), func(a, b string) int {
			return len(strings.TrimPrefix(a+"/", "./")) - len(strings.TrimPrefix(b+"/", "./"))
		})
	}
	recent := time.Now().Add(-tick).UnixNano()
	var newest int64
	for i, found := range w.compareAll(workspace, dirs) {
		dir := dirs[i]
		f, parent := w.folders[dir], w.folders[path.Dir(dir)]
		if dir != "." && (parent == nil || parent.entries[path.Base(dir)] != isFolder) {
			found = f.vanished()
			delete(w.folders, dir)
		}
		f.own = found.own
		if f.own.changed > recent || found.unreadable {
			f.own = untrusted
		}
		if found.unreadable {
			changed = append(changed, &guestv1.Entry{Path: []byte(dir), Kind: guestv1.Kind_KIND_UNREADABLE})
		}
		for name, s := range found.entries {
			if !call.GetQuiet() || s == isFolder {
				kind := cmp.Or(s.kind, guestv1.Kind_KIND_ABSENT)
				changed = append(changed, &guestv1.Entry{Path: []byte(path.Join(dir, name)), Kind: kind})
			}
			f.entries[name] = s
			newest = max(newest, s.changed)
			if s == gone {
				delete(f.entries, name)
			} else if s.changed > recent && !call.GetQuiet() {
				f.entries[name] = untrusted
			}
		}
	}
	if call.GetQuiet() { // no command is running, so waiting makes every stamp good
		time.Sleep(min(tick, time.Until(time.Unix(0, newest).Add(tick))))
	}
	return changed
}

func (w *watcher) folder(dir string) *folder {
	if w.folders == nil {
		w.folders = map[string]*folder{}
	}
	if w.folders[dir] == nil {
		w.folders[dir] = &folder{entries: map[string]stamp{}}
	}
	return w.folders[dir]
}

// compareAll uses every core, as nearly all of a scan's time is the kernel's.
func (w *watcher) compareAll(workspace string, dirs []string) []folder {
	var (
		workers sync.WaitGroup
		taken   atomic.Int64
		found   = make([]folder, len(dirs))
	)
	for range min(runtime.GOMAXPROCS(0), len(dirs)) {
		workers.Go(func() {
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(dirs) {
					return
				}
				found[i] = w.folders[dirs[i]].compare(path.Join(workspace, dirs[i]))
			}
		})
	}
	workers.Wait()
	return found
}

// compare gives the folder's stamp, and those of its entries that differ. It reads the names only if they may have changed.
func (f *folder) compare(dir string) folder {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return f.vanished()
	} else if err != nil {
		return folder{unreadable: true}
	}
	opened := os.NewFile(uintptr(fd), dir)
	defer opened.Close()
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	found := folder{own: stamp{size: 1, changed: stat.Ctim.Nano(), inode: stat.Ino}, entries: map[string]stamp{}}
	look := func(name string, before stamp) {
		err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		switch {
		case err == nil && stampOf(&stat) != before:
			found.entries[name] = stampOf(&stat)
		case errors.Is(err, unix.ENOENT) && before != gone:
			found.entries[name] = gone
		case err != nil && !errors.Is(err, unix.ENOENT):
			found.unreadable = true
		}
	}
	for name, before := range f.entries {
		look(name, before)
	}
	if found.own != f.own {
		names, err := opened.Readdirnames(0)
		if err != nil {
			found.unreadable = true
		}
		for _, name := range names {
			if f.entries[name] == gone {
				look(name, gone)
			}
		}
	}
	return found
}

func (f *folder) vanished() folder {
	found := folder{entries: map[string]stamp{}}
	for name := range f.entries {
		found.entries[name] = gone
	}
	return found
}

func stampAt(name string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return gone
	}
	return stampOf(&stat)
}

func stampOf(stat *unix.Stat_t) stamp {
	mode := fs.FileMode(stat.Mode & 0o777)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return isFolder
	case unix.S_IFLNK:
		mode = fs.ModeSymlink
	case unix.S_IFREG:
	default:
		mode = fs.ModeIrregular
	}
	return stamp{kind: kindOf(mode), size: stat.Size, changed: stat.Ctim.Nano(), inode: stat.Ino}
}

// written adds a file that the executor sent to those watched, so that its deletion is noticed.
func (w *watcher) written(workspace, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders["."] == nil {
		return
	}
	s := untrusted
	// Waiting for a good stamp costs less than reporting a large file again.
	const largeFile = 1 << 20
	if now := stampAt(path.Join(workspace, name)); now.size > largeFile {
		s = now
		time.Sleep(tick)
	}
	for name != "." {
		w.folder(path.Dir(name)).entries[path.Base(name)] = s
		name, s = path.Dir(name), isFolder
	}
}
