package model

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// capabilities are what is known of the optional parts of a model's requests.
type capabilities struct {
	// refused are the features and reasoning fields that it does not take.
	refused []string
	// proven means that a call has worked with all the other features. suspect means
	// that one worked only once some were left out, though its refusal had named none.
	proven, suspect bool
	// since is when the first of this was learnt.
	since time.Time
}

// capabilityLife bounds the harm of a wrong guess, and lets a server that was upgraded be noticed.
const capabilityLife = time.Hour

// A capabilityCache is by model name.
type capabilityCache struct{ models sync.Map }

func (c *capabilityCache) get(model string) capabilities {
	stored, _ := c.models.Load(model)
	known, _ := stored.(capabilities)
	if time.Since(known.since) > capabilityLife {
		return capabilities{}
	}
	return known
}

func (c *capabilityCache) set(model string, known capabilities) {
	known.since = cmp.Or(known.since, time.Now())
	c.models.Store(model, known)
}

// refuse notes a feature that a model does not take.
func (c *capabilityCache) refuse(model, feature string) {
	known := c.get(model)
	known.refuse(feature)
	c.set(model, known)
}

func (c *capabilities) refuse(names ...string) {
	c.refused = slices.Clone(c.refused) // other calls read the old list
	for _, name := range names {
		c.refused = appendNew(c.refused, name)
	}
}

// A negotiation finds a form of one request that the endpoint takes.
type negotiation struct {
	capabilities
	// guessed are features that are left out though no refusal named them.
	guessed []string
	// once are features that are left out of this request alone.
	once []string
	// replayFrom is as in Call.
	replayFrom int
	// unexplained is the first refusal that named no cause.
	unexplained *Error
}

// negotiate makes a call, and after a refusal makes it again with less. It remembers only what then works.
func (c *Client) negotiate(ctx context.Context, request Request) (*pb.Reply, *Error) {
	n := negotiation{capabilities: c.capabilities.get(request.Model), replayFrom: replayStart(request.Entries)}
	if !c.endpoint.streams() {
		n.refuse(Stream)
	}
	for {
		call := &Call{Request: request, refused: slices.Concat(n.refused, n.guessed, n.once), replayFrom: n.replayFrom}
		reply, failure := c.try(ctx, call)
		switch {
		case failure == nil:
			c.capabilities.set(request.Model, n.learnt())
			reply.EarlierReasoningDropped = n.replayFrom == len(request.Entries)
			return reply, nil
		case !failure.negotiable:
			return nil, failure
		case failure.Kind == Overflow:
			// The limit on output counts against the context too. A small server may have room with a lower one.
			if !slices.Contains(call.used, LongOutput) || !mentions(failure.body, LongOutput) {
				return nil, failure
			}
			n.once = append(n.once, LongOutput)
		case !n.leaveOut(call, failure):
			return nil, cmp.Or(n.unexplained, failure)
		}
	}
}

// try makes one call through the provider.
func (c *Client) try(ctx context.Context, call *Call) (*pb.Reply, *Error) {
	if call.Output != nil {
		output := call.Output()
		defer output.Close()
		call.output = output
	}
	reply, err := c.provider.Complete(ctx, call)
	if err != nil {
		failure := c.endpoint.explain(err)
		usage := failure.Usage
		if usage != nil && failure.Kind == Transient { // a piece is at least a token
			usage.OutputTokens = max(usage.GetOutputTokens(), uint64(call.pieces), uint64(call.shown/bytesPerToken))
		}
		return nil, failure
	}
	if call.shown == 0 { // it came whole
		call.Show(reply.GetText())
	}
	return reply, nil
}

// replayStart is the index of the first entry whose reasoning the endpoint has not refused.
func replayStart(entries []*pb.Entry) int {
	for i, entry := range slices.Backward(entries) {
		if entry.GetReply().GetEarlierReasoningDropped() {
			return i
		}
	}
	return 0
}

// staleReasoning matches the refusal of reasoning that was signed for another start of the conversation, as
// before a compaction, or for another account.
var staleReasoning = regexp.MustCompile(`(?i)(invalid|corrupted)\W+(thought )?signature|thinking\W+blocks?\b` +
	`|invalid_encrypted_content|could not be (verified|decrypted)`)

// leaveOut takes from the next try what a refusal may be about, and reports whether there was anything.
func (n *negotiation) leaveOut(call *Call, failure *Error) bool {
	if len(call.replayed) > 0 && staleReasoning.MatchString(failure.body) {
		n.replayFrom = len(call.Entries)
		return true
	}
	// One at a time and streaming last, as some servers quote the whole request in their refusal.
	features := slices.DeleteFunc(slices.Clone(call.used), func(feature string) bool { return feature == Stream })
	for _, name := range slices.Concat(call.replayed, features, call.used) {
		if mentions(failure.body, name) {
			n.refuse(name)
			return true
		}
	}
	if failure.Kind != Refused {
		return false
	}

	n.unexplained = cmp.Or(n.unexplained, failure)
	switch {
	case len(call.replayed) > 0 && lastReply(call.Entries).GetEarlierReasoningDropped():
		// Even the newest reasoning is refused, so the fault is not in this conversation.
		n.refuse(call.replayed...)
	case len(call.replayed) > 0:
		n.replayFrom = len(call.Entries)
	case n.proven:
		return false
	case len(features) > 0:
		n.guessed = append(n.guessed, features...)
	case len(call.used) > 0:
		n.guessed = append(n.guessed, Stream)
	default:
		return false
	}
	return true
}

// learnt is what to remember once a try has worked. A guess can be luck, so it counts only the second time.
func (n *negotiation) learnt() capabilities {
	known := n.capabilities
	if len(n.guessed) > 0 && !known.suspect {
		known.suspect = true
		return known
	}
	known.refuse(n.guessed...)
	known.proven = true
	return known
}

var streamWord = regexp.MustCompile(`(?i)\bstream(ing|ed)?\b|ResponseStream`)

// mentions reports whether a refusal holds a name as a whole word.
func mentions(refusal, name string) bool {
	if name == Stream {
		return streamWord.MatchString(refusal)
	}
	found, _ := regexp.MatchString(`\b`+regexp.QuoteMeta(name)+`\b`, refusal)
	return found
}

func lastReply(entries []*pb.Entry) *pb.Reply {
	for _, entry := range slices.Backward(entries) {
		if reply := entry.GetReply(); reply != nil {
			return reply
		}
	}
	return nil
}
