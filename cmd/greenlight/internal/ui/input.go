package ui

import (
	"bufio"
	"os"
	"strings"
)

// Input reads answers from a terminal, one line for each question.
type Input struct {
	reader  *bufio.Reader
	pending chan Line
	// abandoned is closed to end the wait for the pending line.
	abandoned chan struct{}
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
	in.Abandon()
}

// Abandon stops waiting for a line, and leaves the keys that are typed from now on to another reader.
func (in *Input) Abandon() {
	if in.pending != nil {
		close(in.abandoned)
	}
	in.pending, in.reader = nil, nil
}

// Next delivers the next line. Call Taken after receiving it.
func (in *Input) Next() <-chan Line {
	if in.reader == nil {
		in.reader = bufio.NewReader(os.Stdin)
	}
	if in.pending == nil {
		in.pending, in.abandoned = make(chan Line, 1), make(chan struct{})
		go readLine(in.reader, in.pending, in.abandoned)
	}
	return in.pending
}

// readLine reads only once there is something, as a read cannot be called off.
func readLine(reader *bufio.Reader, lines chan<- Line, abandoned <-chan struct{}) {
	const lookMillis, pasteWaitMillis = 200, 20
	fd := int(os.Stdin.Fd())
	for ready := false; !ready; {
		ready = reader.Buffered() > 0 || isReadable(fd, lookMillis)
		select {
		case <-abandoned:
			return
		default:
		}
	}
	text, err := reader.ReadString('\n')
	text = strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "?")
	lines <- Line{Text: text, More: isReadable(fd, pasteWaitMillis), EOF: err != nil}
}

// Taken says that the line from Next has been received.
func (in *Input) Taken() { in.pending = nil }
