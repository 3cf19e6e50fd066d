package workspace

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// A Delta is what one tool call did to the workspace.
type Delta struct {
	// Changes are the files that joined the change set.
	Changes []*pb.Change
	// Restored are the tracked files whose change was refused, and undone in the sandbox.
	Restored []string
	// Forbidden are those of them that the plan keeps from changing.
	Forbidden []string
	// Unplanned are new files that no plan covers.
	Unplanned []string

	// ignored are new files that a plan names, and git ignores.
	ignored []string
	// These are as in pb.ToolResult.
	reverted, scratch []string
	dropped           []*pb.DroppedFile
}

// Result gives the delta in the form that is journalled, with the text for the model.
func (d *Delta) Result(text string) *pb.ToolResult {
	return &pb.ToolResult{Text: text, Changes: d.Changes, Reverted: d.reverted, Scratch: d.scratch, Dropped: d.dropped}
}

// Notices tell the model of the work that a command did, and that is not in the change.
func (d *Delta) Notices() []string {
	var notices []string
	if dropped := d.droppedNotice(); dropped != "" {
		notices = append(notices, dropped)
	}
	if len(d.ignored) > 0 {
		const notice = "[The plan names these files, but git ignores them, so they will not be delivered: "
		notices = append(notices, notice+prose.Some(d.ignored)+".]")
	}
	return notices
}

// droppedNotice tells the model what a call has dropped, or is "".
func (d *Delta) droppedNotice() string {
	var files []string
	for _, file := range d.dropped {
		if file.GetReason() != "" {
			files = append(files, fmt.Sprintf("%s (%s)", file.GetPath(), file.GetReason()))
		}
	}
	if len(files) == 0 {
		return ""
	}
	return "[These changes could not be kept, and will not be delivered: " + prose.Some(files) + ". Tracked files were put back." +
		" Mend the cause, or remove a new file that the task does not need; otherwise a person must decide.]"
}
