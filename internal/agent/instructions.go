package agent

import (
	"path"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// What a repository tells agents comes from the base commit, so no run writes its own. It is only ever text in a prompt.

// Bounds, in bytes, on one file of instructions and on all of those below the root that one conversation holds.
const (
	maxInstructions       = 12_000
	maxFolderInstructions = 32_000
)

// instructionFiles are tried in turn in each folder. The first that has any text counts.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md"}

// Instructions are what one file says of the work in a folder.
type Instructions struct{ Path, Folder, Text string }

// size is how many of their bytes a conversation gets.
func (i Instructions) size() int { return min(len(i.Text), maxInstructions) }

// A guide reads what a repository tells agents.
type guide struct {
	base *tree.View
	// review is the diff under review, if any. The base then holds its changes.
	review string
}

func guideOf(view *tree.View) guide {
	return guide{base: tree.NewView(view.Base, nil), review: view.Text(tree.ReviewPath)}
}

// maxLinks ends a chain of links that goes round.
const maxLinks = 8

// read gives a file's text, through any links within the repository. A file that is under review gives none.
func (g guide) read(name string) string {
	for range maxLinks {
		entry := g.entryOnWayTo(name)
		file, err := g.base.Read(entry)
		if err != nil || g.underReview(entry) {
			return ""
		}
		if file.GetMode() != pb.FileMode_FILE_MODE_LINK {
			return strings.TrimSpace(strings.TrimPrefix(string(textOf(g.base, name)), "\uFEFF"))
		}
		name = path.Join(linkTarget(file), strings.TrimPrefix(name, entry))
	}
	return ""
}

// entryOnWayTo is the path itself, or a link that stands for one of its folders.
func (g guide) entryOnWayTo(name string) string {
	for entry := name; entry != "." && entry != "/"; entry = path.Dir(entry) {
		if g.base.Has(entry) {
			return entry
		}
	}
	return name
}

// underReview goes by the end of a diff's heading, in which git quotes an unusual name.
func (g guide) underReview(name string) bool {
	isUnusual := func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
	if strings.ContainsFunc(name, isUnusual) {
		return g.review != ""
	}
	return strings.Contains(g.review, " b/"+name+"\n")
}

// in gives a folder's own instructions, if it has any.
func (g guide) in(folder string) (Instructions, bool) {
	for _, file := range instructionFiles {
		name := path.Join(folder, file)
		if text := g.read(name); text != "" {
			return Instructions{Path: name, Folder: folder, Text: text}, true
		}
	}
	return Instructions{}, false
}

// above gives the instructions of the folders that hold some paths, outermost first, but for the root's.
func (g guide) above(paths []string) (found []Instructions) {
	folders := map[string]bool{}
	for _, name := range paths {
		for folder := path.Clean(name); tree.IsLocal(folder) && folder != "." && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
			if !g.base.Below(folder) || path.Base(folder) == ".claude" {
				continue
			}
			if instructions, ok := g.in(folder); ok {
				found = append(found, instructions)
			}
		}
	}
	slices.SortFunc(found, func(a, b Instructions) int { return strings.Compare(a.Folder, b.Folder) })
	return found
}

// instructionBudget is how many bytes of instructions from below the root a conversation may hold.
func (f Facts) instructionBudget() int { return min(maxFolderInstructions, f.window()/4) }

// InstructionsFor gives the root's instructions, and as many of those for some paths as fit.
func (f Facts) InstructionsFor(paths []string) (all []Instructions) {
	g := guideOf(f.View)
	if root, ok := g.in("."); ok {
		all = append(all, root)
	}
	budget := f.instructionBudget()
	for _, instructions := range g.above(paths) {
		budget -= instructions.size()
		if budget < 0 {
			break
		}
		all = append(all, instructions)
	}
	return all
}

// ExecutorInstructions are those that the executor starts with. It may change a planned file without a look at it.
func (f Facts) ExecutorInstructions() []Instructions {
	paths := pathsOf(f.Planned())
	for _, step := range f.Plan().GetSteps() {
		paths = append(paths, step.GetPaths()...)
	}
	return f.InstructionsFor(paths)
}

func pathsOf(excerpts []Excerpt) (paths []string) {
	for _, excerpt := range excerpts {
		paths = append(paths, excerpt.Path)
	}
	return paths
}
