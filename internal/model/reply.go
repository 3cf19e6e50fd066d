package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func usage(input, output, cached int) *pb.Usage {
	return &pb.Usage{ModelCalls: 1, InputTokens: uint64(input), OutputTokens: uint64(output), CachedInputTokens: uint64(min(cached, input))}
}

// arguments gives a call's as JSON text, whether they came as that, as an object, or encoded twice.
func arguments(value any) string {
	given, isText := value.(string)
	if !isText && value != nil {
		data, _ := json.Marshal(value)
		return string(data)
	}
	if inner, twice := decode([]byte(given)).(string); twice {
		return inner
	}
	return cmp.Or(strings.TrimSpace(given), "{}")
}

var (
	// thinking is reasoning that a server has left before the answer. Some leave out the opening tag.
	thinking = regexp.MustCompile(`(?s)^\s*<think>.*?</think>|^[^<]*\n</think>`)
	wrapping = regexp.MustCompile("(?s)^(?:```(?:json)?(.*)```|<tool_call>(.*)</tool_call>)$")
)

// maxCalls is how many calls of one reply are run. The model sees only those in its history.
const maxCalls = 500

// finish mends what models and servers get wrong in a reply.
func finish(request Request, reply *pb.Reply) *pb.Reply {
	if reply.RequestSize = uint32(request.Size()); reply.GetUsage().GetInputTokens() == 0 {
		reply.Usage = usage(int(reply.GetRequestSize())/4, Size([]*pb.Entry{{Body: &pb.Entry_Reply{Reply: reply}}})/4, 0)
		reply.Usage.Estimated = true
	}
	reply.Text = strings.TrimSpace(thinking.ReplaceAllString(reply.GetText(), ""))
	if calls := callsInText(reply.GetText(), request.Tools); len(reply.GetCalls()) == 0 && calls != nil {
		reply.Text, reply.Calls = "", calls
	}
	reply.Calls = reply.GetCalls()[:min(len(reply.GetCalls()), maxCalls)]
	taken := map[string]bool{"": true}
	for _, entry := range request.Entries {
		taken[entry.GetToolResult().GetCallId()] = true
	}
	for _, call := range reply.GetCalls() {
		if taken[call.GetId()] {
			call.Id = rand.Text()[:9] // the length that Mistral's templates insist on
		}
		taken[call.GetId()], call.Name = true, cmp.Or(call.GetName(), "unnamed")
	}
	return reply
}

// callsInText reads a text that is nothing but calls of the offered tools. One that is quoted in prose is no call.
func callsInText(content string, tools []openai.FunctionDefinition) (calls []*pb.ToolCall) {
	if match := wrapping.FindStringSubmatch(content); match != nil {
		content = "[" + strings.ReplaceAll(strings.ReplaceAll(match[1]+match[2], "</tool_call>", ","), "<tool_call>", "") + "]"
	}
	value := decode([]byte("[" + content + "]"))
	for list, _ := value.([]any); len(list) == 1 && objects(list) == nil; list, _ = value.([]any) {
		value = list[0]
	}
	for _, call := range objects(value) {
		given, offered := call["arguments"], func(tool openai.FunctionDefinition) bool { return tool.Name == call["name"] }
		if given == nil {
			given = call["parameters"]
		}
		if given == nil || !slices.ContainsFunc(tools, offered) {
			return nil
		}
		calls = append(calls, &pb.ToolCall{Name: text(call["name"]), Arguments: arguments(given)})
	}
	return calls
}

// Truncated reports whether a server has silently read only the part of a request that fits its context. It then counts
// far too few tokens: about as many as a context is commonly set to, or no more than for a much shorter request before.
func Truncated(reply, before *pb.Reply) bool {
	counted := reply.GetUsage().GetInputTokens()
	if reply.GetUsage().GetEstimated() || uint64(reply.GetRequestSize()) < 6*counted {
		return false
	}
	if earlier := before.GetUsage().GetInputTokens(); counted > 2000 && counted <= earlier && counted >= earlier-earlier/50 && reply.GetRequestSize() > before.GetRequestSize()/4*5 {
		return true
	}
	return slices.ContainsFunc([]uint64{2048, 4096, 8192, 16384, 32768}, func(size uint64) bool { return counted <= size+8 && counted >= size-size/50 })
}
