package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// Bounds on what one call puts into the conversation.
const (
	maxReadBytes = 24 << 10
	maxLineRunes = 1000
	maxListed    = 200
	maxNamesakes = 5
)

// longFile is the size in bytes from which an outline, and a second call for the right part, cost less than the whole.
const longFile = 10 << 10

// Root is where the repository is in a container. Models use it in paths.
const Root = "/workspace"

// TempDir is where a model keeps scratch files.
const TempDir = "/tmp"

// Files is what the read tools look at.
type Files struct {
	View *tree.View
	// Root is where the repository is in the container, if not at the default.
	Root string
	// Elsewhere, if set, reads a path that is not a plain file of the view.
	Elsewhere func(ctx context.Context, path string) (*pb.Change, error)
	// Temp says that Elsewhere reads absolute paths below TempDir too.
	Temp bool
}

const (
	readTool   = "read_file"
	listTool   = "list_files"
	searchTool = "search"
)

// Tools returns read_file, list_files and search.
func (f Files) Tools() []Tool {
	return []Tool{
		NewTool(readTool, "Read up to 24 KB of a file. One over 10 KB gives its outline, unless you name lines or a symbol.", f.readFile),
		NewTool(listTool, "List up to 200 files.", f.listFiles),
		NewTool(searchTool, "Find up to 100 lines that match an RE2 pattern.", f.search),
	}
}

// CleanPath turns a path as a model writes it into one from the repository's root, which is ".".
func (f Files) CleanPath(given string) (string, error) {
	clean := path.Clean(given)
	if root := cmp.Or(f.Root, Root); tree.Within(clean, root) {
		clean = path.Clean("." + strings.TrimPrefix(clean, root))
	}
	if path.IsAbs(clean) || tree.Within(clean, "..") {
		return "", Mistakef("%s is outside the repository; give paths from its root, as in src/main.go", given)
	}
	return clean, nil
}

// FilePath is CleanPath for one file, which may be a scratch file. The path of that stays absolute.
func (f Files) FilePath(given string) (string, error) {
	name, err := f.CleanPath(given)
	if err != nil && f.Temp && strings.HasPrefix(path.Clean(given), TempDir+"/") {
		return path.Clean(given), nil
	}
	return name, err
}

// Read returns the content of a file. Its errors are fit for the model.
func (f Files) Read(ctx context.Context, name string) (*pb.Change, error) {
	file, err := f.View.Read(name)
	if f.Elsewhere != nil && errors.Is(err, fs.ErrNotExist) {
		file, err = f.Elsewhere(ctx, name)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, f.explainMissing(name)
	case errors.Is(err, tree.ErrTooLarge):
		return nil, Mistake(err)
	case err == nil && file.GetMode() == pb.FileMode_FILE_MODE_LINK:
		return nil, Mistakef("%s is a link to %s; use that path", name, linkTarget(file))
	}
	return file, err
}

func linkTarget(link *pb.Change) string {
	target := string(link.GetContent())
	if path.IsAbs(target) {
		return target
	}
	return path.Join(path.Dir(link.GetPath()), target)
}

func (f Files) explainMissing(name string) error {
	var namesakes []string
	for _, other := range f.View.Paths() {
		if name == "." || tree.Within(other, name) {
			return Mistakef("%s is a folder; use list_files", name)
		}
		if strings.EqualFold(path.Base(other), path.Base(name)) && len(namesakes) < maxNamesakes {
			namesakes = append(namesakes, other)
		}
	}
	if len(namesakes) > 0 {
		return Mistakef("there is no file %s; did you mean %s?", name, strings.Join(namesakes, " or "))
	}
	return Mistakef("there is no file %s", name)
}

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

type listArgs struct {
	Path string `json:"path,omitempty"`
	Glob string `json:"glob,omitempty"`
}

// choose returns the files in a folder that match a glob. A glob with no slash matches names at any depth.
func (f Files) choose(folder, glob string) ([]string, error) {
	dir, err := f.CleanPath(folder)
	if err != nil {
		return nil, err
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, Mistakef("%q is not a valid glob", glob)
	}
	paths := slices.DeleteFunc(f.View.Paths(), func(name string) bool { return dir != "." && !tree.Within(name, dir) })
	if len(paths) == 0 && dir != "." {
		return nil, Mistakef("the repository has no files at %s (ignored and scratch files are not listed or searched)", dir)
	}
	return slices.DeleteFunc(paths, func(name string) bool {
		return glob != "" && !doublestar.MatchUnvalidated(glob, name) && !doublestar.MatchUnvalidated(glob, path.Base(name)) &&
			!doublestar.MatchUnvalidated(glob, strings.TrimPrefix(name, dir+"/"))
	}), nil
}

func (f Files) listFiles(_ context.Context, args listArgs) (*pb.ToolResult, error) {
	paths, err := f.choose(args.Path, args.Glob)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return Text("No files."), nil
	}
	return Text("%s", Outline(paths, maxListed)), nil
}

// Outline lists sorted paths in at most limit lines. If they are too many, it
// gives folders with counts, from as deep a level as fits.
func Outline(paths []string, limit int) string {
	lines := paths
	deepest := 0
	for _, name := range paths {
		deepest = max(deepest, strings.Count(name, "/"))
	}
	for depth := deepest; depth >= 1 && len(lines) > limit; depth-- {
		folded := fold(paths, depth)
		if len(folded) == 1 { // all in one folder: some names say more than its count
			break
		}
		lines = folded
	}
	if len(lines) > limit {
		lines = append(lines[:limit:limit], fmt.Sprintf("[%d more. Narrow the path or the glob.]", len(lines)-limit))
	}
	return strings.Join(lines, "\n")
}

// fold replaces all that lies below the given number of folders with a count.
func fold(paths []string, depth int) (lines []string) {
	for len(paths) > 0 {
		parts := strings.SplitAfterN(paths[0], "/", depth+1)
		if len(parts) <= depth {
			lines = append(lines, paths[0])
			paths = paths[1:]
			continue
		}
		dir, n := strings.Join(parts[:depth], ""), 1
		for n < len(paths) && strings.HasPrefix(paths[n], dir) {
			n++
		}
		lines = append(lines, fmt.Sprintf("%s (%d files)", dir, n))
		paths = paths[n:]
	}
	return lines
}
