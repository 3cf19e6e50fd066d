package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// digest tells what was done in the part that a compaction leaves out. It needs no model, so costs nothing and invents nothing.
func digest(dropped []*pb.Entry, size int) string {
	var progress, calls []string
	changed := map[string]bool{}
	for _, entry := range dropped {
		result := entry.GetToolResult()
		for _, change := range result.GetChanges() {
			changed[change.GetPath()] = true
		}
		for _, path := range result.GetReverted() {
			delete(changed, path)
		}
		switch {
		case result.GetStep() != nil:
			progress = append(progress, fmt.Sprintf("You reported: %.500s\n%s", result.GetStep().GetSummary(), result.GetText()))
		case isMessage(entry): // it stays whole, after the digest
		case entry.GetPrompt().GetFromUser():
			progress = append(progress, entry.GetPrompt().GetText())
		case result.GetUse() != nil:
			calls = append(calls, describeUse(result.GetUse()))
		case entry.GetReply().GetText() != "":
			calls = append(calls, fmt.Sprintf("You wrote: %.300s", entry.GetReply().GetText()))
		}
	}
	text := "# Progress so far\n\nEarlier messages were removed to save room. Read again what you need.\n\n"
	text += cutMiddle(strings.Join(progress, "\n"), max(size/2, minProgressSize), "")
	if len(changed) > 0 {
		outline := Outline(slices.Sorted(maps.Keys(changed)), max(size/150, 5))
		text += fmt.Sprintf("\nYou have changed %s:\n%s", prose.Count(len(changed), "file"), outline)
	}
	first := len(calls)
	left := size - len(text)
	for first > 0 && len(calls[first-1]) < left {
		first--
		left -= len(calls[first]) + 1
	}
	if first < len(calls) {
		text += "\nThe last of the removed calls:\n" + strings.Join(calls[first:], "\n")
	}
	return text
}

// describeUse is a tool call's line in a digest.
func describeUse(call *pb.ToolUse) string {
	line := fmt.Sprintf("%s %.100s", call.GetName(), call.GetSubject())
	if call.GetFailed() {
		line += " (failed)"
	}
	return line
}
