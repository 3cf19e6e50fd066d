package model

import (
	"io"
	"slices"
)

// The features that the client itself knows of.
const (
	// Stream is a reply that comes in pieces.
	Stream = "stream"
	// LongOutput is a high limit on output, for an API that must be given one.
	LongOutput = "max_tokens"
)

// A Call is one try at a request. A provider asks it before sending anything that an endpoint might
// refuse, so that the client knows what to leave out after a refusal.
type Call struct {
	Request

	// refused are the features and reasoning fields that this model does not take.
	refused []string
	// replayFrom is the index of the first entry whose reasoning the endpoint still takes.
	replayFrom int
	// used and replayed are the features and reasoning fields that this try sends.
	used, replayed []string

	output io.Writer
	// shown counts the bytes of text that have arrived, and pieces all the pieces of the reply.
	shown, pieces int
}

// Use reports whether to send an optional feature. Its name is the one that a refusal would mention.
func (c *Call) Use(feature string) bool {
	if slices.Contains(c.refused, feature) {
		return false
	}
	c.used = appendNew(c.used, feature)
	return true
}

// Replay reports whether to send back a field of the reasoning in Entries[index].
func (c *Call) Replay(index int, field string) bool {
	if index < c.replayFrom || slices.Contains(c.refused, field) {
		return false
	}
	c.replayed = appendNew(c.replayed, field)
	return true
}

// Show takes the text of the reply's next piece, which is empty for a piece of reasoning or of a call.
func (c *Call) Show(text string) {
	c.shown += len(text)
	c.pieces++
	if c.output != nil && text != "" {
		_, _ = io.WriteString(c.output, text) // it is only for those who watch
	}
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
