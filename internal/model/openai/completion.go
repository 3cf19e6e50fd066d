package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// A completion is a whole answer of the chat API, however it came. Servers differ in the types of
// its fields, so they are read leniently.
type completion struct {
	message, usage gjson.Result
	finishReason   string
}

// readCompletion reads an answer that is no stream.
func readCompletion(answer model.Answer) (*pb.Reply, error) {
	data, err := answer.Document()
	if err != nil {
		return nil, err
	}
	document := gjson.ParseBytes(data)
	choice := document.Get("choices.0")
	whole := completion{message: choice.Get("message"), usage: document.Get("usage"), finishReason: choice.Get("finish_reason").Str}
	if !whole.message.IsObject() && whole.finishReason == "" {
		return nil, answer.Unusable("no message")
	}
	return whole.reply(answer.Endpoint)
}

// Finish reasons, in lower case. Any that is in none of these lists counts as cut off.
var (
	finishedWell = []string{
		"", "stop", "tool_calls", "tool_call", "function_call", "tool_use", "end_turn", "stop_sequence", "eos", "eos_token", "complete",
	}
	finishedBadly  = []string{"error", "abort", "insufficient_system_resource", "network_error"}
	filteredReason = []string{"content_filter", "refusal", "safety", "sensitive", "recitation", "prohibited_content"}
)

// plainReason is a finish reason as those lists have it. Gemini adds a detail after a colon.
func plainReason(reason string) string {
	plain, _, _ := strings.Cut(strings.ToLower(reason), ":")
	return plain
}

// thinkingParts is the field of Reply.Extra for Mistral's thinking, which comes among the parts of the content.
const thinkingParts = "thinking"

func (c completion) reply(endpoint model.Endpoint) (*pb.Reply, error) {
	usage := chatUsage(c.usage)
	reason := plainReason(c.finishReason)
	switch {
	case slices.Contains(filteredReason, reason):
		return nil, endpoint.Declined(c.finishReason, usage)
	case slices.Contains(finishedBadly, reason):
		return nil, endpoint.Broken("it ended with the finish reason " + reason)
	}

	content := c.message.Get("content")
	extra := otherFields(c.message,
		"role", "content", "tool_calls", "function_call", "refusal", "annotations", "audio", "index", "tool_call_id")
	thinking := content.Get(`#(type=="thinking")#`)
	if content.IsArray() && len(thinking.Array()) > 0 {
		extra[thinkingParts] = json.RawMessage(thinking.Raw)
	}
	reply := &pb.Reply{
		Text:   cmp.Or(textOf(content), c.message.Get("refusal").Str),
		CutOff: !slices.Contains(finishedWell, reason),
		Extra:  encodeFields(extra),
		Usage:  usage,
	}
	for _, call := range c.toolCalls() {
		reply.Calls = append(reply.Calls, &pb.ToolCall{
			Id:        call.Get("id").Str,
			Name:      call.Get("function.name").Str,
			Arguments: model.Arguments(call.Get("function.arguments")),
			Extra:     encodeFields(otherFields(call, "id", "type", "function", "index")),
		})
	}
	return reply, nil
}

// toolCalls also reads the one call of the API's older form.
func (c completion) toolCalls() []gjson.Result {
	calls := c.message.Get("tool_calls").Array()
	old := c.message.Get("function_call")
	if len(calls) == 0 && old.IsObject() {
		return []gjson.Result{gjson.Parse(`{"function":` + old.Raw + `}`)}
	}
	return calls
}

func chatUsage(given gjson.Result) *pb.Usage {
	count := func(paths ...string) (most uint64) {
		for _, path := range paths {
			most = max(most, model.Tokens(given.Get(path)))
		}
		return most
	}
	input := count("prompt_tokens")
	return &pb.Usage{
		InputTokens: input,
		// Some servers count reasoning in the total alone.
		OutputTokens:          max(count("completion_tokens"), max(count("total_tokens"), input)-input),
		CachedInputTokens:     count("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"),
		CacheWriteInputTokens: count("prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
	}
}

// textOf reads a string, or the text of a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Array() {
		text.WriteString(part.Get("text").Str + part.Get("refusal").Str)
	}
	return text.String()
}

// otherFields are those of an object that are not known and not null.
func otherFields(value gjson.Result, known ...string) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for name, field := range value.Map() {
		if field.Type != gjson.Null && !slices.Contains(known, name) {
			fields[name] = json.RawMessage(field.Raw)
		}
	}
	return fields
}

func encodeFields(fields map[string]json.RawMessage) []byte {
	if len(fields) == 0 {
		return nil
	}
	return encode(fields)
}
