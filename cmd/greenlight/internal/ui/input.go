package ui

import (
	"bufio"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Input reads answers from a terminal, one line for each question.
type Input struct {
	reader  *bufio.Reader
	pending chan Line
}

// A Line is what was typed. EOF is set if the input has ended.
type Line struct {
	Text string
	// More is set if other lines came with it, as in a paste.
	More, EOF bool
}

// Discard drops what was typed ahead, so that no stray key answers a question that nobody has read.
func (in *Input) Discard() {
	discardInput(int(os.Stdin.Fd()))
	select {
	case <-in.pending:
		in.pending = nil
	default:
	}
}

// Next delivers the next line. Call Taken after receiving it.
func (in *Input) Next() <-chan Line {
	if in.reader == nil {
		in.reader = bufio.NewReader(os.Stdin)
	}
	if in.pending == nil {
		in.pending = make(chan Line, 1)
		go func(lines chan<- Line) {
			text, err := in.reader.ReadString('\n')
			const pasteWaitMillis = 20
			waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(os.Stdin.Fd()), Events: unix.POLLIN}}, pasteWaitMillis)
			text = strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "?")
			lines <- Line{Text: text, More: waiting > 0, EOF: err != nil}
		}(in.pending)
	}
	return in.pending
}

// Taken says that the line from Next has been received.
func (in *Input) Taken() { in.pending = nil }
