// Package agent is the loop that the planner, the executor and the reviewer share: ask the
// model, run its tools, and journal each before acting on it.
package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// A Brief is what a conversation is about.
type Brief struct {
	// System and Task open the conversation. Once journalled, they do not change.
	System, Task string
	// With no tools, the first reply is the answer.
	Tools []Tool
	// Notice, if any, is said once before the next model call.
	Notice string
	// Folders, if set, gives the repository's instructions for a folder when that is first touched.
	Folders *Folders
	// Ready, if set, can refuse a model call that would be wasted.
	Ready func() error
}

// Run goes on until a tool returns ErrFinished. With no tools, it returns the model's answer.
func (c *Conversation) Run(ctx context.Context, brief Brief) (string, error) {
	answer, err := c.converse(ctx, brief)
	return answer, cmp.Or(c.settle(ctx), err) // whatever has stopped it, a command's work is kept
}

func (c *Conversation) converse(ctx context.Context, brief Brief) (string, error) {
	c.memo = model.Memo{}
	written := len(c.work.Journal.Entries())
	if err := c.begin(ctx, brief); err != nil {
		return "", err
	}
	// A worker meets messages as it writes. A successor may have nothing to write before its first call.
	if len(c.work.Journal.Entries()) == written {
		if err := c.work.Journal.Check(ctx); err != nil {
			return "", err
		}
	}
	for {
		reply, pending := lastReply(c.Entries())
		if reply != nil && len(brief.Tools) == 0 {
			if !c.answerIsOutdated(reply) {
				return answerIn(reply), nil
			}
			if err := c.ask(ctx, brief); err != nil {
				return "", err
			}
			continue
		}
		err := c.answerCalls(ctx, brief, reply, pending)
		if errors.Is(err, ErrFinished) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		if err := c.advise(ctx, brief.Notice); err != nil {
			return "", err
		}
		brief.Notice = ""
		if err := c.ask(ctx, brief); err != nil {
			return "", err
		}
	}
}

// answerCalls runs some calls of a reply in order. A result gets the instructions of any folder that its call is the first to touch.
func (c *Conversation) answerCalls(ctx context.Context, brief Brief, reply *pb.Reply, calls []*pb.ToolCall) error {
	for _, call := range calls {
		if err := cmp.Or(c.settle(ctx), c.checkSize()); err != nil {
			return err
		}
		result, err := use(ctx, brief.Tools, reply, call)
		if err != nil {
			return err
		}
		if brief.Folders != nil && !result.GetUse().GetFailed() {
			brief.Folders.annotate(result, call, c.Entries)
		}
		if err := c.record(ctx, result); err != nil {
			return err
		}
	}
	return nil
}

// advise says what the model must know before its next call. It fails if the model is stuck.
func (c *Conversation) advise(ctx context.Context, notice string) error {
	advice, err := judgeProgress(c.own())
	if err != nil {
		return err
	}
	if saidSinceReply(c.own(), notice) { // by an earlier worker
		notice = ""
	}
	return c.say(ctx, advice, c.unreadNotice(), notice)
}

// answerIn is a reply's text, marked if it is not whole.
func answerIn(reply *pb.Reply) string {
	if reply.GetCutOff() && reply.GetText() != "" {
		return reply.GetText() + " [cut off at the model's limit on output]"
	}
	return reply.GetText()
}

// begin opens the conversation, or joins this job to the one before it.
// Each write is skipped if an earlier worker made it.
func (c *Conversation) begin(ctx context.Context, brief Brief) error {
	opening := []*pb.Prompt{{Text: brief.System, System: true}, {Text: brief.Task}}
	said := len(slices.DeleteFunc(c.Entries(), func(e *pb.Entry) bool { return e.GetPrompt() == nil }))
	for _, prompt := range opening[min(said, len(opening)):] {
		prompt.Text = Printable(prompt.GetText())
		if err := c.work.Journal.Append(ctx, promptEntry(prompt)); err != nil {
			return err
		}
	}
	own, note := c.own(), c.work.Job().GetNote()
	showsBegun := func(entry *pb.Entry) bool {
		return entry.GetReply() != nil || (note != "" && entry.GetPrompt().GetText() == note)
	}
	if slices.ContainsFunc(own, showsBegun) {
		return nil
	}
	// Calls that the earlier job left open are closed, not run: the note may change what should happen.
	_, pending := lastReply(c.Entries())
	for _, call := range pending {
		paused := &pb.ToolResult{CallId: call.GetId(), Text: "The run paused for a person. See the next message."}
		if err := c.record(ctx, paused); err != nil {
			return err
		}
	}
	switch {
	case note != "":
		return c.work.Journal.Append(ctx, promptEntry(&pb.Prompt{Text: note, FromUser: true}))
	case len(pending) > 0:
		return c.say(ctx, "The run goes on. Your last call did not finish; make it again if you still need it.")
	}
	return nil
}

// lastReply returns the newest reply, and those of its calls that have no result yet.
func lastReply(entries []*pb.Entry) (*pb.Reply, []*pb.ToolCall) {
	answered := 0
	for _, entry := range slices.Backward(entries) {
		if reply := entry.GetReply(); reply != nil {
			return reply, reply.GetCalls()[answered:]
		}
		if entry.GetToolResult() != nil {
			answered++
		}
	}
	return nil, nil
}

// saidSinceReply reports whether a prompt after the newest reply has a text.
func saidSinceReply(entries []*pb.Entry, text string) bool {
	for _, entry := range slices.Backward(entries) {
		if entry.GetReply() != nil {
			break
		}
		if entry.GetPrompt().GetText() == text {
			return true
		}
	}
	return false
}

// say adds each text that is not empty as a prompt.
func (c *Conversation) say(ctx context.Context, texts ...string) error {
	for _, text := range texts {
		if text == "" {
			continue
		}
		if err := c.write(ctx, promptEntry(&pb.Prompt{Text: text})); err != nil {
			return err
		}
	}
	return nil
}
