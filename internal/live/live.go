// Package live passes text on while it is being written, without slowing the writer.
package live

import (
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// Interval is the time between two pieces.
	Interval = 50 * time.Millisecond
	// MaxPiece is the most bytes in one piece. Of more, the newest are kept.
	MaxPiece = 16 << 10
)

// A Buffer gathers what is written, and sends it in pieces from a goroutine of its own.
// It is safe for concurrent use.
type Buffer struct {
	send func(offset uint64, data []byte)
	// sending is held during a send, so that pieces stay in order.
	sending sync.Mutex

	mu      sync.Mutex
	pending []byte
	// offset is how many bytes were written before pending.
	offset uint64
	// timer is set from the first write of a piece until that piece has been sent.
	timer  *time.Timer
	closed bool
}

// NewBuffer returns a buffer that calls send with each piece, and the number of bytes that came before it.
func NewBuffer(send func(offset uint64, data []byte)) *Buffer {
	return &Buffer{send: send}
}

// Write never blocks and never fails. After Close it discards p.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return len(p), nil
	}
	b.pending = append(b.pending, p...)
	if excess := len(b.pending) - MaxPiece; excess > 0 {
		b.pending = b.pending[excess:]
		b.offset += uint64(excess)
	}
	if b.timer == nil {
		b.timer = time.AfterFunc(Interval, b.flush)
	}
	return len(p), nil
}

// Close sends what is left. Nothing is sent after it has returned.
func (b *Buffer) Close() error {
	b.mu.Lock()
	b.closed = true
	if b.timer != nil {
		b.timer.Stop()
	}
	b.mu.Unlock()
	b.flush()
	return nil
}

func (b *Buffer) flush() {
	b.sending.Lock()
	defer b.sending.Unlock()
	offset, piece := b.take()
	if len(piece) > 0 {
		b.send(offset, piece)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.timer = nil
	if wholeRunes(b.pending) > 0 && !b.closed {
		b.timer = time.AfterFunc(Interval, b.flush)
	}
}

// take removes the next piece. Half a character waits for its other half.
func (b *Buffer) take() (offset uint64, piece []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size := len(b.pending)
	if !b.closed {
		size = wholeRunes(b.pending)
	}
	offset, piece = b.offset, b.pending[:size]
	b.pending = b.pending[size:]
	b.offset += uint64(size)
	return offset, piece
}

// wholeRunes is the length of text without a character at its end that is still incomplete.
func wholeRunes(text []byte) int {
	for start := max(0, len(text)-utf8.UTFMax+1); start < len(text); start++ {
		if !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}
