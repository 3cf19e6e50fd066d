package agent

import (
	"context"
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

// maxConversation bounds what a model and its commands can make a worker hold and the store keep.
const maxConversation = 512 << 20

func (c *Conversation) checkSize() error {
	if c.earlierSize+c.work.Journal.Size() > maxConversation {
		return queue.Stop(pb.Cause_CAUSE_BUDGET,
			"the conversation, with the files that it changed, is over the limit of %d MiB", maxConversation>>20)
	}
	return nil
}

func promptEntry(prompt *pb.Prompt) *pb.Entry {
	return &pb.Entry{Body: &pb.Entry_Prompt{Prompt: prompt}}
}

func resultEntry(result *pb.ToolResult) *pb.Entry {
	return &pb.Entry{Body: &pb.Entry_ToolResult{ToolResult: result}}
}
