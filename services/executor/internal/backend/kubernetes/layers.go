package kubernetes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
)

// The folder of layers holds:
//
//	ID/layer         what one setup changed. Its time is that of its last use
//	ID/held.SOURCE   a mark for each source whose code it holds. The layer goes with the last
//	key.KEY          a link to an ID
//	new.*            a layer that is being written
const (
	layerName  = "layer"
	holdPrefix = "held."
	keyPrefix  = "key."
	newPrefix  = "new."
)

const defaultMaxSize = 4 << 30

// Layers are the outcomes of setup, on the executor's disk. The executor never reads into one.
type Layers struct {
	Dir string
	// Stored reports whether any run still has a source, which is named as in sandbox.Spec. If it is nil, no layer is held.
	Stored func(ctx context.Context, source string) (bool, error)
	// MaxSize bounds the bytes of one layer, and MaxTotal of all. Zero is 4 GiB and 20 GiB.
	MaxSize, MaxTotal int64

	// mu keeps a layer from going while it is given a key or a hold.
	mu sync.Mutex
}

// A layer can still be read when it has been removed.
type layer struct {
	*os.File
	id   string
	size int64
}

func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func (l *Layers) maxSize() int64 { return cmp.Or(l.MaxSize, defaultMaxSize) }

// open gives nil if there is none.
func (l *Layers) open(key string) *layer {
	id, err := os.Readlink(filepath.Join(l.Dir, keyPrefix+key))
	if err != nil {
		return nil
	}
	file, err := os.Open(filepath.Join(l.Dir, id, layerName))
	if err != nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	return &layer{File: file, id: id, size: info.Size()}
}

// save keeps what fill writes under some keys. The first is part of its id, so no two tenants share one.
func (l *Layers) save(keys []string, source string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(l.Dir, newPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	digest := sha256.New()
	if err := fill(io.MultiWriter(file, digest)); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	id := hash(keys[0], string(digest.Sum(nil)))
	if err := l.publish(file.Name(), id, keys); err != nil {
		return err
	}
	return l.hold(id, source)
}

func (l *Layers) publish(file, id string, keys []string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := os.MkdirAll(filepath.Join(l.Dir, id), 0o700); err != nil {
		return err
	}
	if err := os.Rename(file, filepath.Join(l.Dir, id, layerName)); err != nil {
		return err
	}
	for _, key := range keys {
		link := filepath.Join(l.Dir, keyPrefix+key)
		_ = os.Remove(link)
		if err := os.Symlink(id, link); err != nil {
			return err
		}
	}
	l.evict(id)
	return nil
}

// evict removes the layers that have been unused for longest, until the rest fit.
func (l *Layers) evict(spared string) {
	used := map[string]fs.FileInfo{}
	var ids []string
	var total int64
	entries, _ := os.ReadDir(l.Dir)
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(l.Dir, entry.Name(), layerName))
		if err == nil && entry.IsDir() {
			used[entry.Name()] = info
			ids = append(ids, entry.Name())
			total += info.Size()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return used[a].ModTime().Compare(used[b].ModTime()) })
	for _, id := range ids {
		if total > cmp.Or(l.MaxTotal, backend.MaxPrepared) && id != spared {
			total -= used[id].Size()
			_ = os.RemoveAll(filepath.Join(l.Dir, id))
		}
	}
}

// hold keeps a layer for as long as a source is stored.
func (l *Layers) hold(id, source string) error {
	if source == "" || l.Stored == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err := os.WriteFile(filepath.Join(l.Dir, id, holdPrefix+url.PathEscape(source)), nil, 0o600)
	if errors.Is(err, fs.ErrNotExist) { // it has been evicted
		return nil
	}
	return err
}

// sweep removes the layers whose sources are gone, the keys that lead nowhere, and what a killed executor was writing.
func (l *Layers) sweep(ctx context.Context) (failure error) {
	entries, _ := os.ReadDir(l.Dir)
	for _, entry := range entries {
		name := filepath.Join(l.Dir, entry.Name())
		if entry.IsDir() {
			failure = errors.Join(failure, l.release(ctx, name))
			continue
		}
		l.mu.Lock()
		info, err := os.Stat(name)
		if err != nil || strings.HasPrefix(entry.Name(), newPrefix) && time.Since(info.ModTime()) > startPatience {
			_ = os.Remove(name)
		}
		l.mu.Unlock()
	}
	return failure
}

// release drops a layer's holds that are over. It removes the layer if that leaves none, or it has had none for a time.
func (l *Layers) release(ctx context.Context, dir string) error {
	holds := func() []string {
		names, _ := fs.Glob(os.DirFS(dir), holdPrefix+"*")
		return names
	}
	var over []string
	for _, hold := range holds() {
		if l.Stored == nil {
			return nil
		}
		source, _ := url.PathUnescape(strings.TrimPrefix(hold, holdPrefix))
		stored, err := l.Stored(ctx, source)
		if err != nil {
			return err
		}
		if !stored {
			over = append(over, hold)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, hold := range over {
		_ = os.Remove(filepath.Join(dir, hold))
	}
	info, err := os.Stat(filepath.Join(dir, layerName))
	stale := err != nil || time.Since(info.ModTime()) > backend.UnheldTime
	if len(holds()) == 0 && (len(over) > 0 || stale) {
		return os.RemoveAll(dir)
	}
	return nil
}
