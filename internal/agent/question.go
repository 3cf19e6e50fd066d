package agent

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
)

// maxQuestion keeps a run's state small, and a question fit to read at a prompt.
const maxQuestion = 4 << 10

type questionArgs struct {
	Question string `json:"question"`
}

// AskUser is the tool that stops the job for a person's answer. The job that carries the conversation on gives it to the model.
func (c *Conversation) AskUser() Tool {
	const description = "Stop for the user's answer. Only for what you cannot find out and should not guess."
	return NewTool("ask_user", description, func(_ context.Context, args questionArgs) (*pb.ToolResult, error) {
		question := Printable(strings.TrimSpace(args.Question))
		if question == "" || len(question) > maxQuestion {
			return nil, Mistakef("the question must be neither empty nor over %d KiB", maxQuestion>>10)
		}
		if err := c.MayEnd(); err != nil { // the message may be the answer
			return nil, err
		}
		return nil, queue.Ask(pb.Cause_CAUSE_BLOCKED, question, question)
	})
}

// stopForProse stops a model that has called no tool in its newest turns. What it wrote is often a question, so a person is shown it.
func stopForProse(idle []turn) error {
	reason := fmt.Sprintf("the model called no tool in %d replies; `greenlight doctor` tells whether it can", len(idle))
	// The later replies answer a nudge, so the first may be the only one that says what the matter is.
	first, last := idle[len(idle)-1].text, idle[0].text
	words := first
	if last != first {
		words = strings.TrimSpace(first + "\n\n" + last)
	}
	if words == "" {
		return queue.Stop(pb.Cause_CAUSE_STUCK, "%s", reason)
	}
	words = Printable(cutMiddle(words, maxQuestion, ""))
	return queue.Ask(pb.Cause_CAUSE_STUCK, reason+". It wrote:\n\n"+words, words)
}
