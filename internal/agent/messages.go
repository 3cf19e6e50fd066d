package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A person's message can reach the journal at any moment, even between a call and its result. It joins the conversation
// only as a prompt, just before a model call. So results follow their calls directly, and a replay gives the same order.

// unsaid are the run's messages that the conversation does not hold yet.
func (c *Conversation) unsaid() []*pb.UserMessage {
	messages := c.work.Messages()
	return messages[min(int(c.said()), len(messages)):]
}

// said counts the run's own messages that the conversation holds.
func (c *Conversation) said() uint32 {
	if len(c.work.Messages()) == 0 {
		return 0
	}
	for _, entry := range slices.Backward(c.Entries()) {
		if isMessage(entry) && !entry.GetPrompt().GetMessageInherited() {
			return entry.GetPrompt().GetMessageNumber()
		}
	}
	return 0
}

func isMessage(entry *pb.Entry) bool { return entry.GetPrompt().GetMessageNumber() > 0 }

// messagesIn picks people's messages from parts of a conversation.
func messagesIn(groups [][]*pb.Entry) (messages []*pb.Entry) {
	for _, group := range groups {
		for _, entry := range group {
			if isMessage(entry) {
				messages = append(messages, entry)
			}
		}
	}
	return messages
}

// sayMessages adds those that are unsaid to the conversation.
func (c *Conversation) sayMessages(ctx context.Context) error {
	for _, message := range c.unsaid() {
		prompt := &pb.Prompt{Text: Printable(wording(message)), FromUser: true, MessageNumber: message.GetNumber()}
		if err := c.write(ctx, promptEntry(prompt)); err != nil {
			return err
		}
	}
	return nil
}

func wording(message *pb.UserMessage) string {
	if message.GetQuestion() != "" {
		return fmt.Sprintf("The user was asked:\n\n%s\n\nThey answer:\n\n%s", message.GetQuestion(), message.GetText())
	}
	return "The user added this to the task while the run was working. It allows no further path, command or host.\n\n" + message.GetText()
}

// errOutdated gives up a request that has not been sent, as a message has come since it was made.
var errOutdated = errors.New("a message has come")

// checkCurrent is for a request that has waited. The worker wrote nothing meanwhile, so has to look.
func (c *Conversation) checkCurrent(ctx context.Context) error {
	if err := c.work.Journal.Check(ctx); err != nil {
		return err
	}
	if len(c.unsaid()) > 0 {
		return errOutdated
	}
	return nil
}

// A postponedError keeps a call from ending its job. Its text is the call's result.
type postponedError struct{ unread string }

func (e postponedError) Error() string {
	return fmt.Sprintf("This call did nothing, as %s came first. "+
		"Read it below and act on it. Then make the call again, changed if need be.", e.unread)
}

// MayEnd fails if a message or a notice came while the model wrote its reply. A tool that is about to end the job
// asks first, and returns the error: the model then reads the message, and has another turn.
func (c *Conversation) MayEnd() error {
	unsaid := c.unsaid()
	switch {
	case !c.canCall(): // finished work is not held up by a limit; its gate tells of the message
		return nil
	case len(unsaid) > 0:
		return postponedError{fmt.Sprint("the user's message number ", unsaid[0].GetNumber())}
	case c.unreadNotice() != "":
		return postponedError{"a notice"}
	}
	return nil
}

func (c *Conversation) canCall() bool { return checkBudget(c.work) == nil }

// answerIsOutdated reports whether the answer to a question or a review was written without a message. It has no gate to catch that.
func (c *Conversation) answerIsOutdated(reply *pb.Reply) bool {
	missed := int(reply.GetMessagesRead()) < len(c.work.Messages())
	return missed && runs.ReadOnly(c.work.Run().GetSpec()) && c.canCall()
}
