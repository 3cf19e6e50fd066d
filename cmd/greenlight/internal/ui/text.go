package ui

import (
	"io"
	"strings"

	"github.com/greenlight/greenlight/internal/report"
)

// Text shows a text of the report package, in colour.
func (s *Screen) Text(lines []string) {
	s.Print("")
	for i, line := range lines {
		switch report.KindOf(line) {
		case report.PatchStart:
			s.patch(lines[i:])
			return
		case report.QuotedPatch:
			s.Print(line)
			continue
		case report.QuotedAdded:
			s.Print(Green(line))
			continue
		case report.QuotedRemoved:
			s.Print(Red(line))
			continue
		case report.Heading:
			line = Bold(line)
		case report.Scope:
			line = Cyan(line)
		case report.Warning:
			line = Yellow(line)
		case report.Aside:
			line = Faint(line)
		case report.Body:
		}
		s.Prose(line)
	}
}

// PatchFrom shows the patch that download writes: in colour on a terminal, and elsewhere byte for byte.
func (s *Screen) PatchFrom(download func(io.Writer) error) error {
	if !s.Terminal {
		return download(s.file)
	}
	var patch strings.Builder
	err := download(&patch)
	s.patch(report.Patch(patch.String()))
	return err
}

// patch shows the visible lines of a patch in colour.
func (s *Screen) patch(lines []string) {
	inHunk := false
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
			line = Cyan(line)
		case !inHunk || strings.HasPrefix(line, "diff "):
			inHunk = false
			line = Bold(line)
		case strings.HasPrefix(line, "+"):
			line = Green(line)
		case strings.HasPrefix(line, "-"):
			line = Red(line)
		}
		s.Print(line)
	}
}
