package guest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
)

// A collection gathers the test reports of one check. Runners write to a pipe,
// so that a command which starts several loses no report to the next.
type collection struct {
	dir     string
	started time.Time
	pipe    *os.File
	// end marks the end of what the pipe holds.
	end   []byte
	piped chan bounded
}

// bounded keeps what is written to it, or only the size once that is over the limit.
type bounded struct {
	data        []byte
	size, limit int64
}

func (b *bounded) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.size <= b.limit {
		b.data = append(b.data, p...)
	} else {
		b.data = nil
	}
	return len(p), nil
}

func (g *guest) collect(call *guestv1.Collect) (_ *guestv1.File, err error) {
	if len(call.GetFiles()) > 0 {
		g.reports, err = beginCollection(filepath.Join(g.state, "reports"), call)
		return &guestv1.File{Content: []byte(g.reports.dir)}, err
	}
	c := g.reports
	defer c.pipe.Close()
	if _, err := c.pipe.Write(c.end); err != nil {
		return nil, err
	}
	all := <-c.piped
	if all.limit > 0 { // setup wants no report, and a search for one would count as its listing every folder
		c.addFiles(g.root.Name(), &all)
	}
	return &guestv1.File{Content: all.data, Size: all.size}, nil
}

func beginCollection(dir string, call *guestv1.Collect) (c collection, err error) {
	time.Sleep(tick) // so that no file of the change is dated within the check
	c = collection{dir: dir, started: time.Now(), end: []byte(rand.Text() + "\n"), piped: make(chan bounded, 1)}
	defer time.Sleep(tick)
	name := filepath.Join(dir, "junit.xml")
	err = errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(dir, "bin"), 0o755), syscall.Mkfifo(name, 0o600))
	for file, content := range call.GetFiles() {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), content, 0o755))
	}
	if err != nil {
		return c, err
	}
	c.pipe, err = os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return c, err
	}
	go c.drain(call.GetMaxSize())
	return c, nil
}

func (c collection) drain(limit int64) {
	all := bounded{limit: limit}
	buffer := make([]byte, 64<<10)
	var held []byte
	for {
		n, err := c.pipe.Read(buffer)
		before, _, ended := bytes.Cut(append(held, buffer[:n]...), c.end)
		if ended || err != nil {
			_, _ = all.Write(before)
			c.piped <- all
			return
		}
		safe := max(0, len(before)-len(c.end)) // the rest may be the start of the mark
		_, _ = all.Write(before[:safe])
		held = before[safe:]
	}
}

// addFiles adds the reports that the check wrote by itself. If a runner used the pipe,
// its own file would only repeat that, so then just those of Surefire and Gradle count.
func (c collection) addFiles(workspace string, all *bounded) {
	piped := all.size > 0
	_ = filepath.WalkDir(workspace, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil
		case entry.Name() == ".git" || entry.Name() == "node_modules" || entry.Name() == "site-packages":
			return fs.SkipDir
		case !entry.Type().IsRegular() || !strings.HasSuffix(name, ".xml") || piped && !strings.HasPrefix(entry.Name(), "TEST-"):
			return nil
		}
		if stampAt(name).changed > c.started.UnixNano() {
			addReport(name, all)
		}
		return nil
	})
}

// maxPreamble is how far into a file its first suite may start, after such things as a licence.
const maxPreamble = 16 << 10

func addReport(name string, all *bounded) {
	file, err := os.Open(name)
	if err != nil {
		return
	}
	defer file.Close()
	content := bufio.NewReaderSize(file, maxPreamble)
	start, _ := content.Peek(maxPreamble)
	if bytes.Contains(start, []byte("<testsuite")) {
		_, _ = io.Copy(all, io.LimitReader(content, all.limit+1))
	}
}
