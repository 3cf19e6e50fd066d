package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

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
		left -= instructions.size()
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
			left -= instructions.size()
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
		name, err := f.files.CleanPath(word)
		if err == nil && named {
			paths = append(paths, name)
		}
	}
	for _, change := range result.GetChanges() {
		paths = append(paths, change.GetPath())
	}
	return paths
}
