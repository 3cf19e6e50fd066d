// Package ui shows runs to a person: in colour and with a live status line on
// a terminal, and as plain lines anywhere else.
package ui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Widths, in columns.
const (
	// maxProseWidth keeps text readable on a wide terminal.
	maxProseWidth = 110
	// defaultWidth is used if the width is unknown, or no more than minWidth.
	defaultWidth = 80
	minWidth     = 20
)

// A Screen is standard output or error. It is safe for concurrent use.
type Screen struct {
	file *os.File
	// styled drops the styles that the destination should not get.
	styled io.Writer
	// Live is set for a Terminal that can redraw a line.
	Terminal, Live bool

	mu sync.Mutex
	// status counts the lines that the next write replaces.
	status int
}

// NewScreen looks at what file is, and at NO_COLOR and TERM.
func NewScreen(file *os.File) *Screen {
	styled := colorprofile.NewWriter(file, os.Environ())
	if os.Getenv("NO_COLOR") != "" {
		styled.Profile = colorprofile.NoTTY
	}
	terminal := term.IsTerminal(int(file.Fd()))
	return &Screen{file: file, styled: styled, Terminal: terminal, Live: terminal && os.Getenv("TERM") != "dumb"}
}

// Print writes lines above the status line.
func (s *Screen) Print(lines ...string) {
	if len(lines) > 0 {
		s.write(strings.Join(lines, "\n")+"\n", 0)
	}
}

// Prose is Print that folds long lines between words, keeping their indentation.
func (s *Screen) Prose(lines ...string) {
	for _, line := range lines {
		plain := ansi.Strip(line)
		indent := strings.Repeat(" ", len(plain)-len(strings.TrimLeft(plain, " ")))
		width := min(s.width(), maxProseWidth)
		if s.Live && ansi.StringWidth(line) > width && len(indent) < width/2 {
			line = strings.ReplaceAll(ansi.Wrap(line, width-len(indent), ""), "\n", "\n"+indent)
		}
		s.Print(line)
	}
}

// Warn is Prose for a line that a person should not miss.
func (s *Screen) Warn(line string) { s.Prose(Yellow(line)) }

// Brief is Print for a line that may be cut at the terminal's edge.
func (s *Screen) Brief(line string) {
	if s.Live {
		line = ansi.Truncate(line, s.width()-1, "…")
	}
	s.Print(line)
}

// Prompt writes text and leaves the cursor after it.
func (s *Screen) Prompt(text string) {
	s.write(ansi.Wordwrap(strings.TrimSuffix(text, " "), s.width()-1, "")+" ", 0)
}

// Status replaces the status lines, or with "" removes them. Only a terminal has any, and shows the last that fit.
func (s *Screen) Status(lines ...string) {
	if !s.Live {
		return
	}
	_, height, err := term.GetSize(int(s.file.Fd()))
	if err == nil && height > 1 {
		lines = lines[max(0, len(lines)-height+1):]
	}
	var cut []string
	for _, line := range lines {
		if line != "" {
			cut = append(cut, ansi.Truncate(line, s.width()-1, "…"))
		}
	}
	s.write(strings.Join(cut, "\n"), len(cut))
}

func (s *Screen) write(text string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status > 0 {
		eraseLast := "\r" + ansi.EraseLineRight
		eraseOthers := strings.Repeat(ansi.CursorUp(1)+ansi.EraseLineRight, s.status-1)
		_, _ = fmt.Fprint(s.file, eraseLast+eraseOthers)
	}
	_, _ = io.WriteString(s.styled, text)
	s.status = status
}

func (s *Screen) width() int {
	width, _, err := term.GetSize(int(s.file.Fd()))
	if err == nil && width > minWidth {
		return width
	}
	return defaultWidth
}
