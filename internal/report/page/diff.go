package page

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// What the page shows of a patch. A file has its own limit, so that one lock file does not crowd out the rest.
const (
	maxFiles     = 300
	maxLines     = 10_000
	maxFileLines = 2000
	maxLineBytes = 2000
	maxDiffBytes = 1 << 20
)

// A diff is as much of a patch as the page shows.
type diff struct {
	Files []*file
	// Omitted counts the files past maxFiles, and Cut is set if anything at all is left out.
	Omitted int
	Cut     bool

	lines, bytes int
}

// A file is one file's part of a patch.
type file struct {
	Name           string
	Notes          []string
	Added, Removed int
	Lines          []*line
	// Omitted counts the lines that are not shown.
	Omitted int

	inHunk   bool
	old, new int
}

// A line is a hunk's heading, a remark of git's, or a line that is "kept", "added" or "removed".
type line struct {
	Class string
	// Old and New are its numbers, or zero on the side that lacks it.
	Old, New int
	Pieces   []piece
	// Omitted counts the bytes that are cut from its end.
	Omitted int

	text string
}

// read takes in a patch as git writes it.
func (d *diff) read(patch io.Reader) error {
	f := new(file)
	reader := bufio.NewReader(patch)
	for {
		text, err := reader.ReadString('\n')
		if err != nil && err != io.EOF {
			return err
		}
		if text == "" {
			break
		}
		text = strings.TrimSuffix(text, "\n")
		if names, starts := strings.CutPrefix(text, "diff --git "); starts {
			// The two names are the same but for "a/" and "b/", unless a later line says "rename to".
			secondName := names[min(len(names), len(names)/2+1):]
			f = &file{Name: strings.TrimPrefix(fileName(secondName), "b/")}
			if len(d.Files) < maxFiles {
				d.Files = append(d.Files, f)
			} else {
				d.Omitted++
				d.Cut = true
			}
			continue
		}
		f.inHunk = f.inHunk || strings.HasPrefix(text, "@@ ")
		if !f.inHunk {
			f.header(text)
		} else if text != "" {
			d.keep(f, f.line(text))
		}
	}
	highlight(d.Files)
	return nil
}

// fileName undoes git's quoting, and keeps the name on one line.
func fileName(text string) string {
	name, err := strconv.Unquote(text)
	if err == nil && text[0] == '"' {
		text = name
	}
	return strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(text)
}

// header notes what a line before the first hunk says of the file.
func (f *file) header(text string) {
	switch {
	case strings.HasPrefix(text, "rename from "):
		f.note("renamed from " + fileName(text[len("rename from "):]))
	case strings.HasPrefix(text, "rename to "):
		f.Name = fileName(text[len("rename to "):])
	case text == "GIT binary patch":
		f.note("binary")
	case strings.HasPrefix(text, "deleted file mode "):
		f.note("deleted")
	case strings.HasPrefix(text, "new file mode "):
		f.note("new")
		fallthrough
	case strings.HasPrefix(text, "new mode "), strings.HasPrefix(text, "index "):
		mode := text[strings.LastIndex(text, " ")+1:]
		switch {
		case mode == "120000":
			f.note("symbolic link")
		case mode == "100755" && !strings.HasPrefix(text, "index "):
			f.note("made executable")
		case text == "new mode 100644":
			f.note("no longer executable")
		}
	}
}

func (f *file) note(text string) {
	if !slices.Contains(f.Notes, text) {
		f.Notes = append(f.Notes, text)
	}
}

// line numbers and counts a line of a hunk.
func (f *file) line(text string) *line {
	l := &line{text: text[1:]}
	switch text[0] {
	case '+':
		l.Class = "added"
		l.New = f.new
		f.new++
		f.Added++
	case '-':
		l.Class = "removed"
		l.Old = f.old
		f.old++
		f.Removed++
	case ' ':
		l.Class = "kept"
		l.Old = f.old
		l.New = f.new
		f.old++
		f.new++
	case '@':
		_, after, _ := strings.Cut(text, " +")
		_, _ = fmt.Sscanf(text, "@@ -%d", &f.old)
		_, _ = fmt.Sscanf(after, "%d", &f.new)
		l.Class, l.text = "hunk", text
	default:
		l.Class, l.text = "remark", text
	}
	return l
}

// keep adds a line to those that are shown, as far as the limits allow.
func (d *diff) keep(f *file, l *line) {
	if len(f.Lines) >= maxFileLines || d.lines >= maxLines || d.bytes >= maxDiffBytes || d.Omitted > 0 {
		f.Omitted++
		d.Cut = true
		return
	}
	shown := head(l.text, maxLineBytes)
	if len(shown) < len(l.text) {
		l.Omitted = len(l.text) - len(shown)
		l.text = strings.Clone(shown)
		d.Cut = true
	}
	text := strings.TrimSuffix(l.text, "\r")
	if prose.Visible(text) != text {
		f.note("holds invisible characters, spelled out here")
	}
	f.Lines = append(f.Lines, l)
	d.lines++
	d.bytes += len(l.text)
}
