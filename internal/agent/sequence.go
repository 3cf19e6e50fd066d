package agent

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// The calls of one reply run in order, and the model wrote each without the results of those before it.
// A tool that would act on such a guess looks here first. This is read from the journal, so a successor decides alike.

// Unseen are the results of the newest reply's calls so far.
func (c *Conversation) Unseen() (results []*pb.ToolResult) {
	for _, entry := range slices.Backward(c.own()) {
		if entry.GetReply() != nil {
			break
		}
		if result := entry.GetToolResult(); result != nil {
			results = append(results, result)
		}
	}
	slices.Reverse(results)
	return results
}

// Setback reports whether a call of the newest reply has failed, or did not go as the model will have expected.
func (c *Conversation) Setback() bool {
	return slices.ContainsFunc(c.Unseen(), func(result *pb.ToolResult) bool { return result.GetUse().GetFailed() || result.GetSetback() })
}

// Halted reports whether a write or a command of the newest reply has failed. A later command would run on what is not there.
func (c *Conversation) Halted() bool {
	return slices.ContainsFunc(c.Unseen(), func(result *pb.ToolResult) bool {
		onlyReads := slices.Contains([]string{readTool, listTool, searchTool, skillTool}, result.GetUse().GetName())
		return result.GetHaltsCommands() || result.GetUse().GetFailed() && !onlyReads
	})
}

// AwaitCommands refuses a plan or a review that came in one reply with a command, whose outcome it cannot have taken in.
func (c *Conversation) AwaitCommands() error {
	if slices.ContainsFunc(c.Unseen(), IsCommand) {
		return Mistakef("nothing was submitted, as you had not seen your command's result; read that, then submit")
	}
	return nil
}
