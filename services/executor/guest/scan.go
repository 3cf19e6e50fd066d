package guest

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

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

// scan starts watching the folders that a call adds or, if it adds none, reports what has changed in all that are watched.
func (w *watcher) scan(workspace string, call *guestv1.Scan) []*guestv1.Entry {
	w.mu.Lock()
	defer w.mu.Unlock()
	dirs := w.foldersToScan(call)
	result := scanResult{quiet: call.GetQuiet(), recent: time.Now().Add(-tick).UnixNano()}
	for i, found := range w.compareAll(workspace, dirs) {
		dir := dirs[i]
		known := w.folders[dir]
		if w.isDetached(dir) {
			found = known.vanished()
			delete(w.folders, dir)
		}
		result.merge(dir, known, found)
	}
	if result.quiet { // no command is running, so waiting makes every stamp good
		time.Sleep(min(tick, time.Until(time.Unix(0, result.newest).Add(tick))))
	}
	return result.changed
}

func (w *watcher) foldersToScan(call *guestv1.Scan) (dirs []string) {
	for _, dir := range call.GetAdd() {
		dirs = append(dirs, string(dir))
		w.folder(string(dir))
	}
	if dirs != nil {
		return dirs
	}
	// By length, so that a parent comes before what is in it.
	length := func(dir string) int {
		if dir == "." {
			return 0
		}
		return len(dir)
	}
	return slices.SortedFunc(maps.Keys(w.folders), func(a, b string) int { return cmp.Compare(length(a), length(b)) })
}

// isDetached reports whether a folder's parent is gone, or no longer has a folder of that name.
func (w *watcher) isDetached(dir string) bool {
	parent := w.folders[path.Dir(dir)]
	return dir != "." && (parent == nil || parent.entries[path.Base(dir)] != anyFolder)
}

// A scanResult gathers what one scan finds.
type scanResult struct {
	// quiet leaves out all but folders.
	quiet bool
	// recent is the time after which a stamp cannot be trusted, and newest is the latest that was seen, in nanoseconds.
	recent, newest int64
	changed        []*guestv1.Entry
}

// merge reports what was found to differ in a folder, and brings what is known of it up to date.
func (r *scanResult) merge(dir string, known *folder, found folder) {
	known.own = found.own
	if found.own.changed > r.recent || found.unreadable {
		known.own = untrusted
	}
	if found.unreadable {
		r.changed = append(r.changed, &guestv1.Entry{Path: []byte(dir), Kind: guestv1.Kind_KIND_UNREADABLE})
	}
	for name, s := range found.entries {
		if !r.quiet || s == anyFolder {
			kind := cmp.Or(s.kind, guestv1.Kind_KIND_ABSENT)
			r.changed = append(r.changed, &guestv1.Entry{Path: []byte(path.Join(dir, name)), Kind: kind})
		}
		r.newest = max(r.newest, s.changed)
		switch {
		case s == gone:
			delete(known.entries, name)
		case s.changed > r.recent && !r.quiet:
			known.entries[name] = untrusted
		default:
			known.entries[name] = s
		}
	}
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
	now := stampAt(path.Join(workspace, name))
	if now.size > largeFile {
		s = now
		time.Sleep(tick)
	}
	for name != "." {
		w.folder(path.Dir(name)).entries[path.Base(name)] = s
		name, s = path.Dir(name), anyFolder
	}
}
