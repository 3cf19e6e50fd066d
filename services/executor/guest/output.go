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

func (h *headAndTail) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.copyTo != nil {
		_, _ = h.copyTo.Write(p)
	}
	if h.spillTo != "" && h.total <= 2*h.half && h.total+len(p) > 2*h.half {
		h.spilled, _ = os.Create(h.spillTo) // without it, the ends still serve
		_, _ = h.spilled.Write(slices.Concat(h.head, h.tail))
	}
	if h.spilled != nil && h.total < maxSpill {
		_, _ = h.spilled.Write(p)
	}
	h.total += len(p)
	n := min(len(p), h.half-len(h.head))
	h.head = append(h.head, p[:n]...)
	h.tail = append(h.tail, p[n:]...)
	if len(h.tail) > 2*h.half {
		h.tail = append(h.tail[:0], h.tail[len(h.tail)-h.half:]...)
	}
	return len(p), nil
}

// drain reads a pipe to its end, so that a server which a command left running gets no SIGPIPE.
// It closes drained there, or else once the pipe's deadline has passed and all that it held by then is read.
func (h *headAndTail) drain(pipe *os.File, drained chan<- struct{}) {
	_, err := io.Copy(h, pipe)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		h.readHeld(pipe)
		_ = pipe.SetReadDeadline(time.Time{})
	}
	close(drained)
	_, _ = io.Copy(h, pipe)
	_ = pipe.Close()
	_ = h.spilled.Close()
}

// readHeld takes what a pipe holds now, although its deadline has passed.
func (h *headAndTail) readHeld(pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	held := make([]byte, maxPipe)
	_ = raw.Control(func(fd uintptr) {
		n, _ := syscall.Read(int(fd), held) // it does not block
		_, _ = h.Write(held[:max(n, 0)])
	})
}

func (h *headAndTail) bytes() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.total <= 2*h.half {
		return slices.Concat(h.head, h.tail)
	}
	where := ""
	if h.spilled != nil {
		where = fmt.Sprintf("; grep or sed %s, which has up to %d MiB of the output", h.spillTo, maxSpill>>20)
	}
	return fmt.Appendf(nil, "%s\n[%d bytes left out%s]\n%s", h.head, h.total-2*h.half, where, h.tail[len(h.tail)-h.half:])
}
