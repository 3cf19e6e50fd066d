// Package agent is the loop that the planner, the executor and the reviewer share: ask the
// model, run its tools, and journal each before acting on it.
package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
)

// A Conversation is the messages in a job's journal, after those of the jobs
// that it resumes. It has no other state, so any worker can pick it up.
type Conversation struct {
	work        *queue.Work
	model       *model.Client
	earlier     []*pb.Entry
	earlierSize int
	memo        model.Memo
	// part is which of the job's conversations this is.
	part int
	// deferred is the newest call, if a part of it is still to be done.
	deferred *deferredCall
}

// Open reads the conversation so far.
func Open(ctx context.Context, work *queue.Work, client *model.Client) (*Conversation, error) {
	earlier, err := journal.Earlier(ctx, work.Bus, work.Record)
	size := proto.Size(&pb.Conversation{Entries: earlier})
	return &Conversation{work: work, model: client, earlier: earlier, earlierSize: size}, err
}

// Part is for a job that holds several conversations, one after another. Each opens with a system prompt.
func (c *Conversation) Part(n int) *Conversation {
	return &Conversation{work: c.work, model: c.model, part: n}
}

// Entries returns the whole conversation, with the journals' other entries in between.
func (c *Conversation) Entries() []*pb.Entry { return slices.Concat(c.earlier, c.own()) }

// own are the conversation's entries in this job's journal.
func (c *Conversation) own() (entries []*pb.Entry) {
	opened := 0
	for _, entry := range c.work.Journal.Entries() {
		if entry.GetPrompt().GetSystem() {
			opened++
		}
		if max(opened-1, 0) == c.part {
			entries = append(entries, entry)
		}
	}
	if c.deferred != nil && c.deferred.answer != nil {
		entries = append(entries, c.deferred.answer)
	}
	return entries
}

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
		for _, call := range pending {
			if err := cmp.Or(c.settle(ctx), c.checkSize()); err != nil {
				return "", err
			}
			result, err := c.answerCall(ctx, brief, reply, call)
			if errors.Is(err, ErrFinished) {
				return "", nil
			}
			if err != nil {
				return "", err
			}
			if err := c.record(ctx, result); err != nil {
				return "", err
			}
		}
		warning, err := judgeProgress(c.own())
		if err != nil {
			return "", err
		}
		if saidSinceReply(c.own(), brief.Notice) {
			brief.Notice = ""
		}
		if err := c.say(ctx, warning, c.unreadNotice(), brief.Notice); err != nil {
			return "", err
		}
		brief.Notice = ""
		if err := c.ask(ctx, brief); err != nil {
			return "", err
		}
	}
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
		if err := c.work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_Prompt{Prompt: prompt}}); err != nil {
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
		return c.work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: note, FromUser: true}}})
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

// maxConversation bounds what a model and its commands can make a worker hold and the store keep.
const maxConversation = 512 << 20

func (c *Conversation) checkSize() error {
	if c.earlierSize+c.work.Journal.Size() > maxConversation {
		return queue.Stop(pb.Cause_CAUSE_BUDGET,
			"the conversation, with the files that it changed, is over the limit of %d MiB", maxConversation>>20)
	}
	return nil
}

func saidSinceReply(entries []*pb.Entry, text string) (said bool) {
	for _, entry := range entries {
		said = entry.GetReply() == nil && (said || entry.GetPrompt().GetText() == text)
	}
	return said
}

func (c *Conversation) say(ctx context.Context, texts ...string) error {
	for _, text := range texts {
		if text == "" {
			continue
		}
		if err := c.write(ctx, prompt(text)); err != nil {
			return err
		}
	}
	return nil
}
