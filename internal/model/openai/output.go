package openai

import (
	"encoding/json"
	"strings"

	sdk "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// A response is a whole answer of the Responses API, however it came.
type response struct {
	document gjson.Result
	items    []gjson.Result
}

// readResponse reads an answer that is no stream.
func readResponse(answer model.Answer) (*pb.Reply, error) {
	data, err := answer.Document()
	if err != nil {
		return nil, err
	}
	document := gjson.ParseBytes(data)
	if !document.Get("output").IsArray() {
		return nil, answer.Unusable("no output")
	}
	whole := response{document: document, items: document.Get("output").Array()}
	return whole.reply(answer.Endpoint)
}

// assembleResponse reads a stream up to its last event, which holds the whole response.
func assembleResponse(answer model.Answer, call *model.Call) (*pb.Reply, error) {
	var done []gjson.Result
	for data, err := range answer.Events() {
		if err != nil {
			return nil, err
		}
		if !json.Valid(data) {
			break
		}
		event := gjson.ParseBytes(data)
		switch event.Get("type").Str {
		case "response.output_text.delta":
			call.Show(event.Get("delta").Str)
		case "response.function_call_arguments.delta", "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
			call.Show("")
		case "response.output_item.done":
			done = append(done, event.Get("item"))
		case "response.failed":
			return nil, answer.Unusable("a response that failed")
		case "response.completed", "response.incomplete":
			whole := response{document: event.Get("response"), items: event.Get("response.output").Array()}
			if len(whole.items) == 0 { // some servers do not repeat them
				whole.items = done
			}
			return whole.reply(answer.Endpoint)
		}
	}
	return nil, answer.Unusable("a stream that ended before the response did")
}

func (r response) reply(endpoint model.Endpoint) (*pb.Reply, error) {
	given := r.document.Get("usage")
	reply := &pb.Reply{Usage: &pb.Usage{
		InputTokens:           model.Tokens(given.Get("input_tokens")),
		OutputTokens:          model.Tokens(given.Get("output_tokens")),
		CachedInputTokens:     model.Tokens(given.Get("input_tokens_details.cached_tokens")),
		CacheWriteInputTokens: model.Tokens(given.Get("input_tokens_details.cache_write_tokens")),
	}}
	reason := r.document.Get("incomplete_details.reason").Str
	status := sdk.ResponseStatus(r.document.Get("status").Str)
	switch {
	case reason == "content_filter":
		return nil, endpoint.Declined(reason, reply.GetUsage())
	case status == sdk.ResponseStatusIncomplete || reason != "":
		reply.CutOff = true
	case status != sdk.ResponseStatusCompleted && status != "":
		return nil, endpoint.Broken("the response is " + string(status))
	}

	var stored []string
	for _, item := range r.items {
		stored = append(stored, item.Raw)
		switch item.Get("type").Str {
		case "message":
			reply.Text += textOf(item.Get("content"))
		case functionCall:
			reply.CutOff = reply.GetCutOff() || item.Get("status").Str == "incomplete"
			reply.Calls = append(reply.Calls, &pb.ToolCall{
				Id: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: model.Arguments(item.Get("arguments")),
			})
		}
	}
	if !reply.GetCutOff() { // unfinished items are refused as input
		reply.Items = []byte("[" + strings.Join(stored, ",") + "]")
	}
	return reply, nil
}
