// Package model calls a language model. A Provider knows one API's wire format.
// The Client above it holds all that is the same for every API: retries, rate
// limits, optional features, and the mending of replies.
package model

import (
	"context"
	"encoding/json"
	"io"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

// A Provider speaks one API. It never retries. It sends through Endpoint.HTTPClient,
// which turns every failure into an *Error.
type Provider interface {
	// Complete returns a reply only if the endpoint has said that it ended.
	Complete(context.Context, *Call) (*pb.Reply, error)
	// Models lists what the endpoint serves.
	Models(context.Context) ([]*workerv1.Model, error)
}

// A Request asks for the next message of a conversation.
type Request struct {
	Model string
	// Entries is the conversation. Entries that are not messages are skipped.
	Entries []*pb.Entry
	Tools   []Tool
	// Effort and Temperature are sent only if they are set.
	Effort      string
	Temperature *float64
	// CacheKey and Memo, if set, are the same for each request of a conversation.
	CacheKey string
	Memo     Memo

	// Output, if set, opens the place for the text of one try, as it arrives.
	Output func() io.WriteCloser
	// Retrying, if set, hears of each wait.
	Retrying func(err error, wait time.Duration)
	// Waited, if set, is called after each wait. An error from it ends the call.
	Waited func() error
	// Lost, if set, hears of each try that may have been billed and gave no reply. An error from it ends the call.
	Lost func(*pb.Usage, *Error) error
}

// A Tool describes something that the model can call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is a JSON Schema of an object.
	Parameters json.RawMessage `json:"parameters"`
}

// A Memo holds the messages of a conversation's last request as they were sent, so that each is encoded once.
type Memo map[*pb.Entry][]byte

// frameSize stands for the bytes that a chat template puts around a message.
const frameSize = 16

// Size is about how many bytes of a request the model reads.
func (r Request) Size() int {
	size := Size(r.Entries)
	for _, tool := range r.Tools {
		size += 3*frameSize + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	return size
}

// Size is about how many bytes of some entries the model reads. Replayed reasoning is left out:
// many servers discard it, and the length of a signature says nothing about tokens.
func Size(entries []*pb.Entry) int {
	size := 0
	for _, entry := range entries {
		size += frameSize + len(entry.GetPrompt().GetText()) + len(entry.GetToolResult().GetText()) + len(entry.GetReply().GetText())
		for _, call := range entry.GetReply().GetCalls() {
			size += 2*frameSize + len(SendableArguments(call))
		}
	}
	return size
}
