package model

import (
	"io"
	"slices"
)

// Stream is the feature of a reply that comes in pieces.
const Stream = "stream"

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
	// shown counts the bytes of text that have arrived.
	shown int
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

// Show passes on the next piece of the reply's text.
func (c *Call) Show(text string) {
	c.shown += len(text)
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
