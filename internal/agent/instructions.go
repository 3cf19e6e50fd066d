package agent

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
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
	if prose.Visible(name) != name || strings.ContainsFunc(name, func(r rune) bool { return r > '~' || r == '"' || r == '\\' || r < ' ' }) {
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
		budget -= min(len(instructions.Text), maxInstructions)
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

// Folders adds a folder's instructions to the result of the first call that touches it.
type Folders struct {
	guide  guide
	files  Files
	budget int
	// opening are those that the conversation starts with.
	opening []Instructions
}

// Folders is for a conversation whose opening holds some instructions already.
func (f Facts) Folders(opening []Instructions) *Folders {
	return &Folders{guide: guideOf(f.View), files: f.Files(), budget: f.instructionBudget(), opening: opening}
}

// annotate adds what is new to a result. What a compaction has removed is new again.
func (f *Folders) annotate(result *pb.ToolResult, call *pb.ToolCall, conversation func() []*pb.Entry) {
	found := f.guide.above(f.touched(result, call))
	if len(found) == 0 {
		return
	}
	given, left := f.given(visible(conversation()))
	for _, instructions := range found {
		if given[instructions.Path] {
			continue
		}
		left -= min(len(instructions.Text), maxInstructions)
		text := prose.Quote(maxInstructions, Printable(instructions.Text))
		if left < 0 {
			text = "[Left out for lack of room. Read it if you change files there.]"
		}
		result.Text += fmt.Sprintf("\n\nThe repository's instructions for %s/, from %s:\n%s", instructions.Folder, instructions.Path, text)
		result.Instructions = append(result.Instructions, instructions.Path)
		result.Setback = result.GetSetback() || len(result.GetChanges()) > 0 // the change was made without them
	}
}

// given names the files of instructions that a conversation holds, and says how much room they leave.
func (f *Folders) given(entries []*pb.Entry) (given map[string]bool, left int) {
	given, left = map[string]bool{}, f.budget
	for _, instructions := range f.opening {
		given[instructions.Path] = true
		if instructions.Folder != "." {
			left -= min(len(instructions.Text), maxInstructions)
		}
	}
	for _, entry := range entries {
		for _, name := range entry.GetToolResult().GetInstructions() {
			given[name] = true
			left -= min(len(f.guide.read(name)), maxInstructions)
		}
	}
	return given, left
}

var pathWord = regexp.MustCompile(`[\pL\pN_./@+-]+`)

// maxPathWords is how much of a command is looked at for paths.
const maxPathWords = 100

// touched are the paths that a call named or changed.
func (f *Folders) touched(result *pb.ToolResult, call *pb.ToolCall) (paths []string) {
	var args struct{ Path, Command string }
	_ = json.Unmarshal([]byte(call.GetArguments()), &args) // the tool has reported any fault
	for _, word := range append(pathWord.FindAllString(args.Command, maxPathWords), args.Path) {
		// A plain word of a command, such as the second in `go test`, is seldom the folder of that name.
		named := word == args.Path || strings.Contains(word, "/") || strings.Contains(args.Command, "cd "+word)
		if name, err := f.files.CleanPath(word); err == nil && named {
			paths = append(paths, name)
		}
	}
	for _, change := range result.GetChanges() {
		paths = append(paths, change.GetPath())
	}
	return paths
}
