package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// maxSpill bounds each of the 256 files that can hold a long output.
const maxSpill = 8 << 20

// maxPipe is the most that Linux lets a pipe hold, by default.
const maxPipe = 1 << 20

// headAndTail keeps the start and the end of what is written to it, half bytes of each.
type headAndTail struct {
	half int
	// spillTo, if set, is a file for all of an output that is longer.
	spillTo string
	// copyTo, if set, gets all of it too. It must not block.
	copyTo io.Writer

	mu         sync.Mutex
	head, tail []byte
	total      int
	spilled    *os.File
}

func (e *headAndTail) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.copyTo != nil {
		_, _ = e.copyTo.Write(p)
	}
	if e.spillTo != "" && e.total <= 2*e.half && e.total+len(p) > 2*e.half {
		e.spilled, _ = os.Create(e.spillTo) // without it, the ends still serve
		_, _ = e.spilled.Write(slices.Concat(e.head, e.tail))
	}
	if e.spilled != nil && e.total < maxSpill {
		_, _ = e.spilled.Write(p)
	}
	e.total += len(p)
	n := min(len(p), e.half-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if len(e.tail) > 2*e.half {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.half:]...)
	}
	return len(p), nil
}

// drain reads a pipe to its end, so that a server which a command left running gets no SIGPIPE.
// It closes drained there, or else once the pipe's deadline has passed and all that it held by then is read.
func (e *headAndTail) drain(pipe *os.File, drained chan<- struct{}) {
	_, err := io.Copy(e, pipe)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		e.readHeld(pipe)
		_ = pipe.SetReadDeadline(time.Time{})
	}
	close(drained)
	_, _ = io.Copy(e, pipe)
	_ = pipe.Close()
	_ = e.spilled.Close()
}

// readHeld takes what a pipe holds now, although its deadline has passed.
func (e *headAndTail) readHeld(pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	held := make([]byte, maxPipe)
	_ = raw.Control(func(fd uintptr) {
		n, _ := syscall.Read(int(fd), held) // it does not block
		_, _ = e.Write(held[:max(n, 0)])
	})
}

func (e *headAndTail) bytes() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.total <= 2*e.half {
		return slices.Concat(e.head, e.tail)
	}
	where := ""
	if e.spilled != nil {
		where = fmt.Sprintf("; grep or sed %s, which has up to %d MiB of the output", e.spillTo, maxSpill>>20)
	}
	return fmt.Appendf(nil, "%s\n[%d bytes left out%s]\n%s", e.head, e.total-2*e.half, where, e.tail[len(e.tail)-e.half:])
}
