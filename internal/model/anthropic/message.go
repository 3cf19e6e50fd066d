package anthropic

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// Types of content block.
const thinking, redactedThinking, toolUse = "thinking", "redacted_thinking", "tool_use"

// A message is a whole answer, however it came.
type message struct {
	sdk.Message
	// arguments are those of the streamed calls, by their block's index. The SDK would turn broken ones into {}.
	arguments map[int64][]byte
}

// readMessage reads an answer that is no stream.
func readMessage(answer model.Answer) (*pb.Reply, error) {
	data, err := answer.Document()
	if err != nil {
		return nil, err
	}
	whole := new(message)
	if json.Unmarshal(data, &whole.Message) != nil || whole.StopReason == "" {
		return nil, answer.Unusable("no finished message")
	}
	return whole.reply(answer.Endpoint)
}

// assembleMessage joins the events of a stream.
func assembleMessage(answer model.Answer, call *model.Call) (*pb.Reply, error) {
	whole := &message{arguments: map[int64][]byte{}}
	for data, err := range answer.Events() {
		if err != nil {
			return nil, whole.billed(err)
		}
		var event sdk.MessageStreamEventUnion
		if json.Unmarshal(data, &event) != nil || whole.Accumulate(event) != nil {
			return nil, whole.billed(answer.Unusable("an event that does not fit the stream"))
		}
		call.Show(event.Delta.Text)
		if piece := event.Delta.PartialJSON; piece != "" {
			whole.arguments[event.Index] = append(whole.arguments[event.Index], piece...)
		}
		if event.Type == "message_stop" && whole.StopReason != "" {
			return whole.reply(answer.Endpoint)
		}
	}
	return nil, whole.billed(answer.Unusable("a stream that ended before the message did"))
}

// billed gives a lost call the usage that its stream had reported.
func (m *message) billed(err error) error {
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Usage != nil {
		failure.Usage = m.usage()
	}
	return err
}

// usage counts as the other APIs do, with what was cached inside the input.
func (m *message) usage() *pb.Usage {
	count := func(tokens int64) uint64 { return uint64(max(tokens, 0)) }
	read, written := count(m.Usage.CacheReadInputTokens), count(m.Usage.CacheCreationInputTokens)
	return &pb.Usage{
		InputTokens:           count(m.Usage.InputTokens) + read + written,
		OutputTokens:          count(m.Usage.OutputTokens),
		CachedInputTokens:     read,
		CacheWriteInputTokens: written,
	}
}

var stoppedWell = []sdk.StopReason{sdk.StopReasonEndTurn, sdk.StopReasonToolUse, sdk.StopReasonStopSequence}

func (m *message) reply(endpoint model.Endpoint) (*pb.Reply, error) {
	if m.StopReason == sdk.StopReasonRefusal {
		return nil, endpoint.Declined(cmp.Or(m.StopDetails.Explanation, "refusal"), m.usage())
	}
	reply := &pb.Reply{Usage: m.usage(), CutOff: !slices.Contains(stoppedWell, m.StopReason)}
	// kept is enough to send the blocks back. A call's place is kept, and the rest of it is in the reply.
	var kept []map[string]string
	thought := false
	for i, block := range m.Content {
		switch {
		case block.Type == "text" && strings.TrimSpace(block.Text) != "":
			reply.Text += block.Text
			kept = append(kept, map[string]string{"type": block.Type, "text": block.Text})
		case block.Type == thinking:
			thought = true
			kept = append(kept, map[string]string{"type": block.Type, "thinking": block.Thinking, "signature": block.Signature})
		case block.Type == redactedThinking:
			thought = true
			kept = append(kept, map[string]string{"type": block.Type, "data": block.Data})
		case block.Type == toolUse:
			arguments := cmp.Or(string(m.arguments[int64(i)]), model.Arguments(gjson.ParseBytes(block.Input)))
			reply.Calls = append(reply.Calls, &pb.ToolCall{Id: block.ID, Name: block.Name, Arguments: arguments})
			kept = append(kept, map[string]string{"type": block.Type})
		}
	}
	if !thought {
		return reply, nil
	}
	var err error
	reply.Blocks, err = json.Marshal(kept)
	return reply, err
}
