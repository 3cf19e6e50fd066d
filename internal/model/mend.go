package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const (
	// bytesPerToken is for estimates, where the endpoint gives no count.
	bytesPerToken = 4
	// maxCalls is how many calls of one reply are run. The model sees only those in its history.
	maxCalls = 500
)

// mend corrects what models and servers get wrong in a reply.
func mend(request Request, reply *pb.Reply) {
	reply.RequestSize = uint32(request.Size())
	mendUsage(reply)

	reply.Text = withoutThinking(strings.ToValidUTF8(reply.GetText(), "\uFFFD"), request.Tools)
	if len(reply.GetCalls()) == 0 {
		reply.Calls = callsInText(reply.GetText(), request.Tools)
		if len(reply.GetCalls()) > 0 {
			reply.Text = ""
		}
	}
	reply.Calls = reply.GetCalls()[:min(len(reply.GetCalls()), maxCalls)]

	taken := map[string]bool{"": true}
	for _, entry := range request.Entries {
		taken[entry.GetToolResult().GetCallId()] = true
	}
	for _, call := range reply.GetCalls() {
		if taken[call.GetId()] || !utf8.ValidString(call.GetId()) {
			call.Id = newCallID()
		}
		taken[call.GetId()] = true
		call.Name = cmp.Or(strings.ToValidUTF8(call.GetName(), "\uFFFD"), "unnamed")
		call.Arguments = strings.ToValidUTF8(call.GetArguments(), "\uFFFD")
	}
}

// newCallID makes an id that every API takes. Mistral's insists on nine letters and digits.
func newCallID() string { return rand.Text()[:9] }

func mendUsage(reply *pb.Reply) {
	usage := reply.GetUsage()
	if usage.GetInputTokens() == 0 {
		written := Size([]*pb.Entry{{Body: &pb.Entry_Reply{Reply: reply}}}) + len(reply.GetExtra())
		usage = &pb.Usage{
			InputTokens:  uint64(reply.GetRequestSize() / bytesPerToken),
			OutputTokens: uint64(written / bytesPerToken),
			Estimated:    true,
		}
	}
	usage.ModelCalls = 1
	// Some gateways leave what was cached out of the input.
	cache := usage.GetCachedInputTokens() + usage.GetCacheWriteInputTokens()
	if cache > usage.GetInputTokens() {
		usage.InputTokens += cache
	}
	reply.Usage = usage
}

// reachedLimit reports whether a reply used all the output that the operator or the server's window allows.
// vLLM and llama.cpp can report such a reply as finished.
func (e Endpoint) reachedLimit(reply *pb.Reply) bool {
	usage := reply.GetUsage()
	if usage.GetEstimated() {
		return false
	}
	for _, field := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		limit, _ := e.Body[field].(float64)
		if limit > 0 && float64(usage.GetOutputTokens()) >= limit {
			return true
		}
	}
	return reply.GetWindow() > 0 && usage.GetInputTokens()+usage.GetOutputTokens() >= uint64(reply.GetWindow())
}

const thinkStart, thinkEnd = "<think>", "</think>"

// withoutThinking removes reasoning that a server has left before the answer. Some templates put the opening
// tag in the prompt. A closing tag alone counts if it begins a line or calls follow it, as prose may quote one.
func withoutThinking(text string, tools []Tool) string {
	text = strings.TrimSpace(text)
	thought, answer, closed := strings.Cut(text, thinkEnd)
	answer = strings.TrimSpace(answer)
	opened := strings.HasPrefix(thought, thinkStart)
	beginsLine := strings.HasSuffix(thought, "\n") && !strings.Contains(thought, thinkStart)
	if closed && (opened || beginsLine || callsInText(answer, tools) != nil) {
		return answer
	}
	return text
}

// wrappedCalls matches calls in a code fence, or in the tags that chat templates use.
var wrappedCalls = regexp.MustCompile("(?s)^(?:```(?:json)?(.*)```|<tool_call>(.*)</tool_call>)$")

// callsInText reads a text that is nothing but calls of the offered tools. One that is quoted in prose is no call.
func callsInText(text string, tools []Tool) []*pb.ToolCall {
	if match := wrappedCalls.FindStringSubmatch(text); match != nil {
		text = strings.NewReplacer("</tool_call>", ",", "<tool_call>", "").Replace(match[1] + match[2])
	}
	list := "[" + text + "]"
	if !json.Valid([]byte(list)) {
		return nil
	}
	var calls []*pb.ToolCall
	for _, call := range gjson.Get(list, `@flatten:{"deep":true}`).Array() {
		name := call.Get("name").Str
		given := call.Get("arguments")
		if !given.Exists() {
			given = call.Get("parameters")
		}
		offered := slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == name })
		if !offered || !given.Exists() {
			return nil
		}
		calls = append(calls, &pb.ToolCall{Name: name, Arguments: Arguments(given)})
	}
	return calls
}
