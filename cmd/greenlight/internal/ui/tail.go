package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

const (
	// tailLines is how many lines of live output are shown. Attempts share them.
	tailLines = 8
	// tailSize is enough bytes to fill them.
	tailSize = 4 << 10
)

// A tail is the end of what a model is writing or a command is printing.
type tail struct {
	source pb.OutputSource
	text   string
	// next is the offset at which the text goes on.
	next uint64
}

func (t *tail) add(output *pb.Output) {
	if output.GetOffset() != t.next || output.GetSource() != t.source { // another has begun, or some was missed
		t.text = ""
	}
	t.source = output.GetSource()
	t.next = output.GetOffset() + uint64(len(output.GetText()))
	t.text += output.GetText()
	t.text = strings.ToValidUTF8(t.text[max(0, len(t.text)-tailSize):], "")
}

// lines gives the last lines, safe to show. A model's prose is folded at the width.
func (t *tail) lines(most, width int) []string {
	var lines []string
	for line := range strings.Lines(ansi.Strip(t.text)) {
		line = strings.TrimRight(line, " \t\r\n")
		line = line[strings.LastIndex(line, "\r")+1:] // a progress bar draws over itself
		line = prose.Visible(strings.ReplaceAll(line, "\t", "    "))
		if line == "" {
			continue
		}
		if t.source == pb.OutputSource_OUTPUT_SOURCE_MODEL {
			line = ansi.Wrap(line, width, "")
		}
		lines = append(lines, strings.Split(line, "\n")...)
	}
	return lines[max(0, len(lines)-most):]
}
