package agent

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
)

// A tool may answer before it has done all of its work. The model then thinks while the rest is done.
//
// The journal does not show this. A result is written once it is whole, and before any later part of the conversation.
// So after a crash a call either has its result with all its changes, or has none and is made again.

// A Remainder is the part of a call that its answer need not wait for.
// What it returns is added to the call's result. Any text is a notice for the model.
type Remainder func(context.Context) (*pb.ToolResult, error)

// A deferredCall has answered, and is not in the journal yet.
type deferredCall struct {
	answer    *pb.Entry
	remainder Remainder
}

// Defer is for a tool that is about to return its result. No other tool runs until remainder has.
func (c *Conversation) Defer(remainder Remainder) { c.deferred = &deferredCall{remainder: remainder} }

// record journals a call's result, unless the tool has deferred a part of it.
func (c *Conversation) record(ctx context.Context, result *pb.ToolResult) error {
	entry := resultEntry(result)
	if c.deferred == nil {
		return c.work.Journal.Append(ctx, entry)
	}
	c.deferred.answer = entry
	// The write would have met a message or a cancel that came while the tool ran.
	return c.work.Journal.Check(ctx)
}

// write adds an entry to the conversation, after the result of any deferred call.
func (c *Conversation) write(ctx context.Context, entry *pb.Entry) error {
	if err := c.settle(ctx); err != nil {
		return err
	}
	return c.work.Journal.Append(ctx, entry)
}

// settle finishes a deferred call whose answer the model has not seen, so that a notice can still join it.
func (c *Conversation) settle(ctx context.Context) error {
	call := c.deferred
	if call == nil {
		return nil
	}
	c.deferred = nil
	result, notice, err := call.finish(ctx)
	if err != nil {
		return err
	}
	if notice != "" {
		result.Text += "\n" + notice
	}
	return c.record(ctx, result)
}

// finish does the remainder. It gives the whole result, with the text as it was answered.
func (d *deferredCall) finish(ctx context.Context) (result *pb.ToolResult, notice string, err error) {
	defer queue.Catch(&err)
	result, err = d.remainder(ctx)
	if err != nil {
		return nil, "", err
	}
	notice = Printable(strings.TrimSpace(result.GetText()))
	result.Text = ""
	proto.Merge(result, d.answer.GetToolResult())
	return result, notice, nil
}

// completeAndSettle makes a model call, and meanwhile finishes any deferred call. It returns once both are done.
func (c *Conversation) completeAndSettle(ctx context.Context, request model.Request) (*pb.Reply, error) {
	call := c.deferred
	if call == nil {
		return c.complete(ctx, request)
	}
	c.deferred = nil
	asking, abandon := context.WithCancel(ctx)
	defer abandon()
	settled := make(chan error, 1)
	go func() {
		err := c.settleLate(ctx, call)
		if err != nil {
			abandon()
		}
		settled <- err
	}()

	reply, err := c.complete(asking, request)
	failure := <-settled
	if failure == nil {
		return reply, err
	}
	if err != nil {
		return nil, failure
	}
	// The reply follows a result that is not in the journal, so it cannot be kept. It is paid for all the same.
	reply.Usage.LostCalls = 1
	return nil, cmp.Or(c.recordLost(ctx, reply.GetUsage()), failure)
}

// settleLate finishes a call whose answer has gone to the model. That text must stay as it is.
func (c *Conversation) settleLate(ctx context.Context, call *deferredCall) error {
	result, notice, err := call.finish(ctx)
	if err != nil {
		return err
	}
	if notice != "" {
		result.LateNotice = "This was found after your earlier call `" + result.GetUse().GetSubject() + "` had answered:\n" + notice
	}
	return c.work.Journal.Append(ctx, resultEntry(result))
}

// unreadNotice is the late notice that the model's newest reply was written without, until it has been said.
func (c *Conversation) unreadNotice() string {
	entries := c.Entries()
	var latest, unread string
	for _, entry := range entries {
		switch {
		case entry.GetToolResult() != nil:
			latest = entry.GetToolResult().GetLateNotice()
		case entry.GetReply() != nil:
			unread, latest = latest, ""
		case entry.GetPrompt() != nil && entry.GetPrompt().GetText() == unread:
			unread = ""
		}
	}
	return unread
}
