package guest

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

func (g *guest) memo(call *guestv1.Memo) (*guestv1.File, error) {
	name := filepath.Join(g.state, "memo-"+call.GetName())
	if len(call.GetContent()) > 0 {
		return nil, os.WriteFile(name, call.GetContent(), 0o644)
	}
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return &guestv1.File{Content: content}, err
}

func (g *guest) trace(call *guestv1.Trace) (used []*guestv1.Entry) {
	g.watched.mu.Lock()
	defer g.watched.mu.Unlock()
	if call.GetBegin() {
		g.endTrace = watchOpens(g.root.Name(), slices.Collect(maps.Keys(g.watched.folders)))
		return nil
	}
	opened := g.endTrace()
	for dir, f := range g.watched.folders {
		if opened == nil || opened[dir] {
			used = append(used, &guestv1.Entry{Path: []byte(dir), Kind: guestv1.Kind_KIND_FOLDER})
		}
		for name, before := range f.entries {
			if before.kind == guestv1.Kind_KIND_FOLDER {
				continue
			}
			name = path.Join(dir, name)
			// A file can be linked or moved without being opened. That changes its stamp.
			if opened == nil || opened[name] || stampAt(path.Join(g.root.Name(), name)) != before {
				used = append(used, &guestv1.Entry{Path: []byte(name), Kind: before.kind})
			}
		}
	}
	return used
}

func (g *guest) find(call *guestv1.Find) (found []*guestv1.Entry) {
	buffer := make([]byte, 1<<20)
	_ = filepath.WalkDir("/", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "/proc" || name == "/sys" || name == "/dev":
			return fs.SkipDir
		case err != nil || !entry.Type().IsRegular():
			return nil
		}
		if stampAt(name).changed >= g.started.Add(-tick).UnixNano() && holds(name, call.GetTexts(), buffer) {
			found = []*guestv1.Entry{{Path: []byte(name)}}
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// holds reads in overlapping parts, so that no text hides across two.
func holds(name string, texts []string, buffer []byte) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	for offset := int64(0); err == nil; offset += int64(len(buffer)) * 7 / 8 {
		var n int
		n, err = file.ReadAt(buffer, offset)
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(buffer[:n], []byte(text)) }) {
			return true
		}
	}
	return false
}
