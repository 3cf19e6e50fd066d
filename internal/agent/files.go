package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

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
	const maxNamesakes = 5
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

// textOf is a file's content in UTF-8, or nil if it is no text.
func textOf(view *tree.View, name string) []byte {
	file, err := view.Read(name)
	if err != nil || file.GetMode() == pb.FileMode_FILE_MODE_LINK {
		return nil
	}
	text, _ := tree.Decode(file.GetContent())
	if tree.Binary(text) {
		return nil
	}
	return text
}

func splitLines(text []byte) []string {
	whole := strings.TrimPrefix(string(text), "\uFEFF")
	return strings.Split(strings.TrimSuffix(whole, "\n"), "\n")
}
