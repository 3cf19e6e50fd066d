package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
)

// DefaultWindow is taken for a model's context, in tokens, until the endpoint says otherwise.
const DefaultWindow = 128_000

// Window is the context that a run starts with, in tokens.
func Window(spec *pb.RunSpec) int { return int(cmp.Or(spec.GetContextWindow(), DefaultWindow)) }

// A conversation is compacted at one share of the window, down to the other.
// The gap keeps the start of the requests the same for many calls, so that caches hit.
const compactAt, compactTo = 0.8, 0.5

// Sizes in a compacted conversation, in bytes.
const (
	minTaskSize     = 2000
	minResultSize   = 300
	minDigestSize   = 400
	maxDigestSize   = 12_000
	minProgressSize = 2000
)

// fit puts the conversation in the request, compacting it first if it is near the window or was refused.
func (c *Conversation) fit(ctx context.Context, request *model.Request, overflow *model.Error) error {
	entries := c.Entries()
	window, bytesPerToken := c.window(entries), tokenLength(entries)
	request.Entries = visible(entries)
	size := request.Size()
	tokens := float64(size) / bytesPerToken
	if overflow != nil {
		window = min(window, cmp.Or(float64(overflow.Window), tokens))
		bytesPerToken = min(bytesPerToken, float64(size)/window) // the request was at least that long
	} else if tokens < compactAt*window {
		return nil
	}

	if c.deferred != nil { // the compaction follows its result, which may yet grow
		if err := c.settle(ctx); err != nil {
			return err
		}
		return c.fit(ctx, request, overflow)
	}

	toolsSize := size - model.Size(request.Entries)
	compaction := compact(entries, int(compactTo*window*bytesPerToken)-toolsSize)
	compaction.Window = uint32(window)
	if compaction.GetTaskSize() > 0 {
		opening, _ := split(entries)
		essential := c.essential(opening[1].GetPrompt().GetText())
		// cutMiddle keeps two thirds of the size from the start, and those must hold the essential part.
		compaction.TaskSize = max(compaction.GetTaskSize(), uint32(essential*3/2+3))
	}
	entry := &pb.Entry{Body: &pb.Entry_Compaction{Compaction: compaction}}
	shorter := visible(append(entries, entry))
	gain := model.Size(request.Entries) - model.Size(shorter)
	minGain := size / 20
	switch {
	case gain < minGain && overflow != nil:
		return queue.Stop(pb.Cause_CAUSE_ENDPOINT, "the conversation cannot be made short enough without cutting the task or the plan; "+
			"use a model or a server with a larger context (%v)", overflow)
	case gain < minGain:
		return nil
	}
	request.Entries = shorter
	c.work.Journal.Note(ctx, fmt.Sprintf("compacted the conversation, to fit a context of %d tokens", compaction.GetWindow()), false)
	return c.work.Journal.Append(ctx, entry)
}

// window is the model's context in tokens, as far as it is known. What an earlier job
// learnt is forgotten: the person who continued the run may have raised the server's.
func (c *Conversation) window(entries []*pb.Entry) float64 {
	window := Window(c.work.Run().GetSpec())
	for _, entry := range entries[len(c.earlier):] {
		learnt := cmp.Or(entry.GetCompaction().GetWindow(), entry.GetReply().GetWindow())
		if learnt > 0 {
			window = min(window, int(learnt))
		}
	}
	return float64(window)
}

// tokenLength is the bytes of the conversation for each token that the endpoint counts.
// It is low where the endpoint counts replayed reasoning, which those bytes leave out.
func tokenLength(entries []*pb.Entry) float64 {
	const usual, shortest, longest = 3, 0.25, 5
	for _, entry := range slices.Backward(entries) {
		reply := entry.GetReply()
		if reply.GetRequestSize() > 0 && !reply.GetUsage().GetEstimated() {
			measured := float64(reply.GetRequestSize()) / float64(reply.GetUsage().GetInputTokens())
			return min(max(measured, shortest), longest)
		}
	}
	return usual
}

// essential is how much of the opening message's start holds the user's words and the plan, which are never cut.
func (c *Conversation) essential(opening string) (end int) {
	texts := append([]string{c.work.Run().GetSpec().GetTask()}, c.work.Record.GetGuidance()...)
	if c.work.Job().GetKind() == pb.JobKind_JOB_KIND_EXECUTE {
		for _, step := range runs.Plan(c.work.Run()).GetSteps() {
			texts = append(texts, step.GetTitle(), step.GetDetail())
		}
	}
	for _, text := range texts {
		if at := strings.Index(opening[end:], text); at >= 0 {
			end += at + len(text)
		}
	}
	return end
}

// split gives the opening prompts, and then each reply with its results and what was said after them.
func split(entries []*pb.Entry) (opening []*pb.Entry, groups [][]*pb.Entry) {
	for _, entry := range entries {
		switch {
		case entry.GetReply() != nil:
			groups = append(groups, []*pb.Entry{entry})
		case entry.GetPrompt() == nil && entry.GetToolResult() == nil:
		case len(groups) == 0:
			opening = append(opening, entry)
		default:
			groups[len(groups)-1] = append(groups[len(groups)-1], entry)
		}
	}
	return opening, groups
}

// visible is the conversation as the newest compaction leaves it.
func visible(entries []*pb.Entry) []*pb.Entry {
	var compaction *pb.Compaction
	at := 0
	for i, entry := range entries {
		if entry.GetCompaction() != nil {
			at, compaction = i, entry.GetCompaction()
		}
	}
	entries = slices.Clone(entries)
	resultSize := int(compaction.GetResultSize())
	for i, entry := range entries[:at] {
		result := entry.GetToolResult()
		if resultSize > 0 && len(result.GetText()) > resultSize {
			text := cutMiddle(result.GetText(), resultSize, "; ask for less at a time")
			entries[i] = resultEntry(&pb.ToolResult{CallId: result.GetCallId(), Text: text})
		}
	}
	shown, groups := split(entries)
	if size := int(compaction.GetTaskSize()); size > 0 {
		task := cutMiddle(shown[1].GetPrompt().GetText(), size, "")
		shown[1] = promptEntry(&pb.Prompt{Text: task})
	}
	if compaction.GetDigest() != "" {
		shown = append(shown, promptEntry(&pb.Prompt{Text: compaction.GetDigest()}))
	}
	shown = append(shown, messagesIn(groups[:compaction.GetDropped()])...)
	return append(shown, slices.Concat(groups[compaction.GetDropped():]...)...)
}

// cutMiddle shortens a text to about size bytes: two thirds from its start, and one from its end.
func cutMiddle(text string, size int, advice string) string {
	if len(text) <= size {
		return text
	}
	head, tail := text[:size*2/3], text[len(text)-size/3:]
	return Printable(fmt.Sprintf("%s\n[%d bytes left out to fit the context%s]\n%s", head, len(text)-size, advice, tail))
}

// compact keeps the opening and the newest groups that fit in so many bytes. Only if that
// is not enough does it cut the last group's results, and then what the opening quotes.
func compact(entries []*pb.Entry, budget int) *pb.Compaction {
	opening, groups := split(entries)
	compaction := new(pb.Compaction)
	openingBudget := budget * 3 / 5
	if model.Size(opening) > openingBudget {
		compaction.TaskSize = uint32(max(openingBudget-model.Size(opening[:1]), minTaskSize))
	}
	if len(groups) == 0 {
		return compaction
	}
	digestSize := min(max(budget/5, minDigestSize), maxDigestSize)
	budget -= min(model.Size(opening), openingBudget) + digestSize + model.Size(messagesIn(groups))

	first := len(groups) - 1
	last := groups[first]
	if model.Size(last) > budget {
		perResult := (budget - model.Size(last[:1])) / max(1, len(last)-1)
		compaction.ResultSize = uint32(max(perResult, minResultSize))
	}
	budget -= model.Size(last)
	for first > 0 && model.Size(groups[first-1]) <= budget {
		first--
		budget -= model.Size(groups[first])
	}
	compaction.Dropped = uint32(first)
	if first > 0 {
		compaction.Digest = digest(slices.Concat(groups[:first]...), digestSize)
	}
	return compaction
}
