package agent

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// Bounds on what one call puts into the conversation.
const (
	maxReadBytes = 24 << 10
	maxLineRunes = 1000
)

// longFile is the size in bytes from which an outline, and a second call for the right part, cost less than the whole.
const longFile = 10 << 10

type readArgs struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`
	Symbol    string `json:"symbol,omitempty" description:"Only this function, class or Class.method."`
}

func (f Files) readFile(ctx context.Context, args readArgs) (*pb.ToolResult, error) {
	name, err := f.FilePath(args.Path)
	if err != nil {
		return nil, err
	}
	file, err := f.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	text, _ := tree.Decode(file.GetContent())
	switch {
	case len(text) == 0:
		return Text("%s is empty.", name), nil
	case tree.Binary(text):
		return Text("%s is a binary file of %d bytes, or UTF-16 with no byte order mark.", name, len(file.GetContent())), nil
	}
	lines := splitLines(text)
	total := len(lines)
	whole := args.StartLine <= 0 && args.EndLine <= 0
	if whole && (args.Symbol != "" || len(text) > longFile) {
		if part := symbolOrOutline(name, text, lines, args.Symbol); part != "" {
			return Text("%s", part), nil
		}
	}
	if args.EndLine <= 0 {
		args.EndLine = total
	}
	if args.StartLine > min(total, args.EndLine) {
		return nil, Mistakef("%s has lines 1 to %d, and none in that range", name, total)
	}
	return Text("%s", Numbered(text, args.StartLine, args.EndLine)), nil
}

// symbolOrOutline shows a symbol's definitions or, if there are none, a long file's outline. It is empty if neither will do.
func symbolOrOutline(name string, text []byte, lines []string, symbol string) string {
	const minOutlined = 3
	all := definitions(name, lines)
	var shown strings.Builder
	for _, d := range named(all, symbol) {
		if shown.Len() > maxReadBytes/2 {
			fmt.Fprintf(&shown, "[Another is at lines %d-%d.]\n", d.first, d.last)
		} else {
			shown.WriteString(Numbered(text, d.first, d.last))
		}
	}
	if shown.Len() > 0 || len(all) < minOutlined || len(text) <= longFile {
		return shown.String()
	}
	if symbol != "" {
		fmt.Fprintf(&shown, "No definition of %.100s was found. ", symbol)
	}
	return fmt.Sprintf("%s%s has %d lines. Its outline:\n%s", &shown, name, len(lines), outlineOf(all))
}

// Numbered shows the lines from first to last, or as many of them as one call may.
func Numbered(content []byte, first, last int) string {
	var out strings.Builder
	n := 0
	for line := range bytes.Lines(bytes.TrimPrefix(content, []byte("\uFEFF"))) {
		n++
		switch {
		case n < first:
		case n > last:
			return out.String()
		case out.Len() > maxReadBytes:
			return fmt.Sprintf("%s[The file goes on. Read the next part with start_line %d.]", out.String(), n)
		default:
			fmt.Fprintf(&out, "%d\t%s\n", n, clip(line, maxLineRunes))
		}
	}
	return out.String()
}

func clip(line []byte, runes int) string {
	line = bytes.TrimRight(line, "\r\n")
	if short := fmt.Sprintf("%.*s", runes, line); len(short) < len(line) {
		return fmt.Sprintf("%s[%d more bytes]", short, len(line)-len(short))
	}
	return string(line)
}
