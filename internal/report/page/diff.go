package page

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A part of a patch ends with the file that brings it to either of these.
const (
	partFiles = 25
	partLines = 800
)

// A Selection says how much of a patch is shown.
type Selection struct {
	// Shows is asked at the start of each file, when only its number and its part are known.
	Shows func(*File) bool
	// Lines and Bytes are for all files together. A file has its own limit, so that one lock file does not crowd out the rest.
	Lines, Bytes, FileLines, LineBytes int
}

// A Diff is every file of a patch, with the lines of those that are shown.
type Diff struct {
	Files []*File
	// Omitted counts the files that are not shown, and Cut is set if anything at all is left out.
	Omitted int
	Cut     bool

	selection    Selection
	lines, bytes int
	// partFiles and partLines are the size of the last part so far.
	partFiles, partLines int
}

// A File is one file's share of a patch.
type File struct {
	// Number is its place in the patch. Part groups it with its neighbours, into as much as is worth loading at once. Both count from 1.
	Number, Part   int
	Name           string
	Notes          []string
	Added, Removed int
	Shown          bool
	Lines          []*Line
	// Omitted counts the lines that are not shown, and Cut is set if anything at all is left out.
	Omitted int
	Cut     bool

	inHunk   bool
	old, new int
}

// A Line is a "hunk" heading, a "remark" of git's, the mark of a "proof", or a line that is "kept", "added" or "removed".
type Line struct {
	Class string
	// Old and New are its numbers, or zero on the side that lacks it.
	Old, New int
	Pieces   []piece
	// Omitted counts the bytes that are cut from its end.
	Omitted int
	// Hunk is set for a mark.
	Hunk *pb.Hunk

	text string
}

// IsCode reports whether the line is the file's own, and not git's or ours.
func (l *Line) IsCode() bool { return l.Class == "kept" || l.Class == "added" || l.Class == "removed" }

// ReadDiff takes in a patch as git writes it.
func ReadDiff(patch io.Reader, selection Selection) (*Diff, error) {
	d := &Diff{selection: selection}
	f := new(File)
	reader := bufio.NewReader(patch)
	for {
		text, err := reader.ReadString('\n')
		if err != nil && err != io.EOF {
			return nil, err
		}
		if text == "" {
			break
		}
		text = strings.TrimSuffix(text, "\n")
		if names, starts := strings.CutPrefix(text, "diff --git "); starts {
			f = d.addFile(names)
			continue
		}
		f.inHunk = f.inHunk || strings.HasPrefix(text, "@@ ")
		if !f.inHunk {
			f.header(text)
		} else if text != "" {
			d.partLines++
			d.keep(f, f.line(text))
		}
	}
	shown := d.Shown()
	highlight(shown)
	for _, f := range shown {
		f.spellOutInvisible()
	}
	return d, nil
}

// Shown are the files that were selected.
func (d *Diff) Shown() []*File {
	return slices.DeleteFunc(slices.Clone(d.Files), func(f *File) bool { return !f.Shown })
}

func (d *Diff) addFile(names string) *File {
	// The two names are the same but for "a/" and "b/", unless a later line says "rename to".
	secondName := names[min(len(names), len(names)/2+1):]
	f := &File{Number: len(d.Files) + 1, Part: 1, Name: strings.TrimPrefix(fileName(secondName), "b/")}
	if len(d.Files) > 0 {
		f.Part = d.Files[len(d.Files)-1].Part
	}
	if d.partFiles >= partFiles || d.partLines >= partLines {
		f.Part++
		d.partFiles, d.partLines = 0, 0
	}
	d.partFiles++
	d.Files = append(d.Files, f)
	f.Shown = d.selection.Shows(f)
	if !f.Shown {
		d.Omitted++
		d.Cut = true
	}
	return f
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
func (f *File) header(text string) {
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

func (f *File) note(text string) {
	if !slices.Contains(f.Notes, text) {
		f.Notes = append(f.Notes, text)
	}
}

// line numbers and counts a line of a hunk.
func (f *File) line(text string) *Line {
	l := &Line{text: text[1:]}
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
func (d *Diff) keep(f *File, l *Line) {
	limit := d.selection
	if !f.Shown || len(f.Lines) >= limit.FileLines || d.lines >= limit.Lines || d.bytes >= limit.Bytes {
		f.Omitted++
		f.Cut, d.Cut = true, true
		return
	}
	shown := head(l.text, limit.LineBytes)
	if len(shown) < len(l.text) {
		l.Omitted = len(l.text) - len(shown)
		l.text = strings.Clone(shown)
		f.Cut, d.Cut = true, true
	}
	f.Lines = append(f.Lines, l)
	d.lines++
	d.bytes += len(l.text)
}
