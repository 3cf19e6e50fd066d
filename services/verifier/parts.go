package verifier

import (
	"bytes"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
)

// A diff is reviewed in parts, each in a conversation of its own.
const (
	largestPart = 40 << 10
	maxParts    = 25
)

// parts cuts a patch that is written to it, between files where it can. It leaves
// out the bodies of lock files and binary files, which nobody reads and a rule marks as risks.
type parts struct {
	// size is the most bytes that a part may have.
	size int
	all  [][]byte
	// over is set if the patch has more than maxParts, and the rest was left out.
	over bool
	// line is the one not yet ended, heading is its file's, and start is where that file begins in the last part.
	line, heading []byte
	start         int
	skipping      bool
	// midLine is set while a long line comes in pieces. No later piece is a heading, whatever it says.
	midLine bool
}

// newParts gives a part no more bytes than the model's context has tokens.
func newParts(run *pb.Run) *parts {
	return &parts{size: min(largestPart, agent.Window(run.GetSpec()))}
}

func (p *parts) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		p.line = append(p.line, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(p.line) > p.size/2 {
			for chunk := range slices.Chunk(p.line, p.size/2) {
				p.add(chunk)
			}
			p.line = p.line[:0]
		}
	}
	return len(data), nil
}

func (p *parts) add(line []byte) {
	if p.all == nil {
		p.all = [][]byte{nil}
	}
	last := &p.all[len(p.all)-1]
	continues := p.midLine
	p.midLine = !bytes.HasSuffix(line, []byte("\n"))
	switch {
	case continues && !p.skipping:
	case !continues && bytes.HasPrefix(line, []byte("diff --git ")):
		p.heading = slices.Clone(line)
		p.start = len(*last)
		p.skipping = false
	case p.skipping:
		return
	case p.startsOmittedBody(line):
		line = []byte("[left out]\n")
		p.skipping = true
	}
	if len(*last)+len(line) > p.size {
		p.over = p.over || len(p.all) == maxParts
		if p.over {
			return
		}
		next := slices.Clone(p.heading)
		if p.start > 0 { // the file moves to the next part as a whole
			next = slices.Clone((*last)[p.start:])
			*last = (*last)[:p.start]
		}
		p.all = append(p.all, next)
		p.start = 0
		last = &p.all[len(p.all)-1]
	}
	*last = append(*last, line...)
}

// startsOmittedBody reports whether a line begins the body of a binary file or of a lock file.
func (p *parts) startsOmittedBody(line []byte) bool {
	if bytes.HasPrefix(line, []byte("GIT binary patch")) {
		return true
	}
	return bytes.HasPrefix(line, []byte("@@")) && manifest.IsLock(strings.TrimSpace(string(p.heading)))
}
