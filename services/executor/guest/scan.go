package guest

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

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

// A watcher remembers the entries of some folders. A watched folder's parent is watched too.
type watcher struct {
	mu      sync.Mutex
	folders map[string]map[string]stamp
}

func (w *watcher) scan(workspace string, call *guestv1.Scan) (changed []*guestv1.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders == nil {
		w.folders = map[string]map[string]stamp{}
	}
	var dirs []string
	for _, dir := range call.GetAdd() {
		dirs = append(dirs, string(dir))
	}
	if dirs == nil {
		// By length, so that a parent is scanned before what is in it.
		dirs = slices.SortedFunc(maps.Keys(w.folders), func(a, b string) int { return len(path.Join(a, "x")) - len(path.Join(b, "x")) })
	}
	recent, newest := time.Now().Add(-tick).UnixNano(), int64(0)
	for _, dir := range dirs {
		before, now := w.folders[dir], w.list(workspace, dir)
		for name, s := range now {
			if s != before[name] && (!call.GetQuiet() || s.kind == guestv1.Kind_KIND_FOLDER) {
				changed = append(changed, &guestv1.Entry{Path: []byte(path.Join(dir, name)), Kind: s.kind})
			}
			if newest = max(newest, s.changed); s.changed > recent && !call.GetQuiet() {
				now[name] = stamp{kind: s.kind, size: -1} // too new to trust: report it again next time
			}
		}
		for name := range before {
			if _, remains := now[name]; !remains {
				changed = append(changed, &guestv1.Entry{Path: []byte(path.Join(dir, name)), Kind: guestv1.Kind_KIND_ABSENT})
			}
		}
		if w.folders[dir] = now; now == nil {
			delete(w.folders, dir)
		}
	}
	if call.GetQuiet() { // no command is running, so waiting makes every stamp good
		time.Sleep(min(tick, time.Until(time.Unix(0, newest).Add(tick))))
	}
	return changed
}

// list returns nil for what is no longer a folder.
func (w *watcher) list(workspace, dir string) map[string]stamp {
	if dir != "." && w.folders[path.Dir(dir)][path.Base(dir)].kind != guestv1.Kind_KIND_FOLDER {
		return nil
	}
	entries, err := os.ReadDir(path.Join(workspace, dir))
	if errors.Is(err, fs.ErrPermission) {
		return w.folders[dir]
	}
	stamps := make(map[string]stamp, len(entries))
	for _, entry := range entries {
		if entry.IsDir() {
			stamps[entry.Name()] = stamp{kind: guestv1.Kind_KIND_FOLDER}
		} else if info, err := entry.Info(); err == nil {
			stamps[entry.Name()] = stampOf(info)
		}
	}
	return stamps
}

func stampOf(info fs.FileInfo) stamp {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stamp{kind: kindOf(info.Mode()), size: info.Size(), changed: changeTime(stat), inode: stat.Ino}
}

// written adds a file that the executor sent to those watched, so that its deletion is noticed.
func (w *watcher) written(workspace, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.folders["."] == nil {
		return
	}
	s := stamp{kind: guestv1.Kind_KIND_REGULAR, size: -1}
	// Waiting for a good stamp costs less than reporting a large file again.
	if info, err := os.Lstat(path.Join(workspace, name)); err == nil && info.Size() > 1<<20 {
		s = stampOf(info)
		time.Sleep(tick)
	}
	for ; name != "."; name, s = path.Dir(name), (stamp{kind: guestv1.Kind_KIND_FOLDER}) {
		if w.folders[path.Dir(name)] == nil {
			w.folders[path.Dir(name)] = map[string]stamp{}
		}
		w.folders[path.Dir(name)][path.Base(name)] = s
	}
}
