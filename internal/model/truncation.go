package model

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A server that silently reads only a part of a request gives itself away by its count of input tokens.

const (
	// sparsest is more bytes per token than code or prose has.
	sparsest = 6
	// smallestWindow is below any context that a server is set to.
	smallestWindow = 2000
	// countNoise is how far a count can be off for other reasons, as when a router changes the server.
	countNoise = 200
)

// commonWindows are the sizes that a context is commonly set to.
var commonWindows = []uint64{2048, 4096, 8192, 16384, 32768}

// OverWindow reports whether a request did not fit the window that came with its reply.
// history is the conversation before the reply, with its compactions.
func OverWindow(reply *pb.Reply, history []*pb.Entry) bool {
	window := uint64(reply.GetWindow())
	if window == 0 || reply.GetUsage().GetEstimated() {
		return false
	}
	counted := reply.GetUsage().GetInputTokens()
	expected := uint64(reply.GetRequestSize()) / (bytesPerToken + 1)
	if before, added := sinceLastReply(history); before != nil {
		expected = max(expected, before.GetUsage().GetInputTokens()+uint64(Size(added))/bytesPerToken)
	}
	return expected > window || fills(counted, window)
}

// WindowError is the Overflow that such a server should have answered with.
func WindowError(window uint32) *Error {
	text := fmt.Sprintf("the server's context is %d tokens; raise it with OLLAMA_CONTEXT_LENGTH", window)
	return &Error{Kind: Overflow, Window: int(window), text: text}
}

// Truncated reports whether a server that tells no window has counted far too few tokens.
func Truncated(reply *pb.Reply, history []*pb.Entry) bool {
	counted := reply.GetUsage().GetInputTokens()
	size := uint64(reply.GetRequestSize())
	if reply.GetUsage().GetEstimated() || counted < smallestWindow || size < 3*counted {
		return false
	}
	if size >= sparsest*counted && slices.ContainsFunc(commonWindows, func(window uint64) bool { return fills(counted, window) }) {
		return true
	}

	// The count must grow with the request. It grows too little if the oldest messages were dropped for the new ones.
	before, added := sinceLastReply(history)
	earlier := before.GetUsage().GetInputTokens()
	if before == nil || counted < earlier/2 || reasoningMayShrink(history, added, reply) {
		return false
	}
	return counted+countNoise < earlier+fewestTokens(added)
}

func fills(counted, window uint64) bool { return counted >= window-window/50 && counted <= window+8 }

// sinceLastReply gives the newest reply, and the messages from it on: what the next request adds to that reply's.
// It gives nil if the two requests cannot be compared.
func sinceLastReply(history []*pb.Entry) (*pb.Reply, []*pb.Entry) {
	var added []*pb.Entry
	for _, entry := range slices.Backward(history) {
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Compaction:
			return nil, nil
		case *pb.Entry_Prompt, *pb.Entry_ToolResult:
			added = append(added, entry)
		case *pb.Entry_Reply:
			if body.Reply.GetUsage().GetEstimated() {
				return nil, nil
			}
			return body.Reply, append(added, entry)
		}
	}
	return nil, nil
}

// reasoningMayShrink reports whether the server may have stopped counting earlier reasoning.
// Most do so when a message from the user follows it.
func reasoningMayShrink(history, added []*pb.Entry, reply *pb.Reply) bool {
	isPrompt := func(entry *pb.Entry) bool { return entry.GetPrompt() != nil }
	hasReasoning := func(entry *pb.Entry) bool {
		earlier := entry.GetReply()
		return len(earlier.GetExtra())+len(earlier.GetItems())+len(earlier.GetBlocks()) > 0
	}
	return reply.GetEarlierReasoningDropped() || slices.ContainsFunc(added, isPrompt) && slices.ContainsFunc(history, hasReasoning)
}

// fewestTokens is less than any tokenizer makes of some messages. Each word is at least one token.
func fewestTokens(entries []*pb.Entry) uint64 {
	words := 0
	count := func(text string) {
		for range strings.FieldsSeq(text) {
			words++
		}
	}
	for _, entry := range entries {
		count(entry.GetPrompt().GetText())
		count(entry.GetToolResult().GetText())
		count(entry.GetReply().GetText())
		for _, call := range entry.GetReply().GetCalls() {
			count(SendableArguments(call))
		}
	}
	// Long words are several tokens, but a line of dashes can be very few.
	const sparsestRun = 32
	size := Size(entries)
	return uint64(min(max(words, size/sparsestRun), size/sparsest))
}
