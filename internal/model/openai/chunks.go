package openai

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// assembleCompletion joins the chunks of a stream into the answer that would have come whole.
func assembleCompletion(answer model.Answer, call *model.Call) (*pb.Reply, error) {
	var whole completion
	message := draft{fields: object{}}
	// Some gateways give a finish reason after each call. ended means that nothing has come since the last, and closed that [DONE] has.
	var ended, closed bool
	for data, err := range answer.Events() {
		if failure, ok := errors.AsType[*model.Error](err); ok && failure.Status == 0 && ended {
			break // the connection failed, but only the usage is missing
		}
		if err != nil {
			return nil, err
		}
		if string(data) == "[DONE]" {
			closed = true
			break
		}
		if !json.Valid(data) {
			return nil, answer.Unusable("an event that is not JSON")
		}

		chunk := gjson.ParseBytes(data)
		if usage := chunk.Get("usage"); usage.IsObject() {
			whole.usage = usage
		}
		choice := chunk.Get("choices.0")
		if choice.Get("index").Int() != 0 { // the operator has asked for several
			continue
		}
		delta := choice.Get("delta")
		if !delta.Exists() && len(message.fields) == 0 && len(message.calls) == 0 {
			delta = choice.Get("message") // a whole answer in one event
		}
		message.add(delta)
		text := textOf(delta.Get("content"))
		call.Show(text)
		reason := choice.Get("finish_reason").Str
		ended = reason != "" || ended && text == "" && !delta.Get("tool_calls.0").Exists()
		if reason != "" && slices.Contains(finishedWell, plainReason(whole.finishReason)) { // a bad one stands
			whole.finishReason = reason
		}
	}
	switch {
	case closed && whole.finishReason == "":
		return nil, answer.NoFinishReason()
	case !closed && !ended:
		return nil, answer.Unusable("a stream that ended before the reply did")
	}
	whole.message = message.finish()
	return whole.reply(answer.Endpoint)
}

// A draft is a message of which some deltas have come.
type draft struct {
	fields object
	calls  []object
	// newest is the last call at each index.
	newest map[int64]object
}

func (d *draft) add(delta gjson.Result) {
	for name, value := range delta.Map() {
		switch {
		case name == "tool_calls":
			for _, piece := range value.Array() {
				merge(d.callFor(piece), piece)
			}
		case name == "content" && value.Type == gjson.String:
			// Mistral sends its thinking as parts and then its text as strings, so all content is kept as parts.
			mergeField(d.fields, name, gjson.Parse(`[{"type":"text","text":`+value.Raw+`}]`))
		default:
			mergeField(d.fields, name, value)
		}
	}
}

// callFor finds the call that a piece belongs to, or begins one. Gemini gives every call the same index,
// and some servers repeat the name in every piece, so a name begins a call only after whole arguments or with a new id.
func (d *draft) callFor(piece gjson.Result) object {
	index := piece.Get("index").Int()
	call := d.newest[index]
	if call != nil && !beginsAnother(piece, call) {
		return call
	}
	if d.newest == nil {
		d.newest = map[int64]object{}
	}
	call = object{}
	d.calls = append(d.calls, call)
	d.newest[index] = call
	return call
}

func beginsAnother(piece gjson.Result, call object) bool {
	function, _ := call["function"].(object)
	if piece.Get("function.name").Str == "" || function["name"] == nil {
		return false
	}
	if id := piece.Get("id").Str; id != "" && call["id"] != nil && call["id"] != id {
		return true
	}
	arguments, inPieces := function["arguments"].(*growingText)
	whole := inPieces && json.Valid([]byte(arguments.String())) || !inPieces && function["arguments"] != nil
	return whole && piece.Get("function.arguments").String() != ""
}

func (d *draft) finish() gjson.Result {
	if len(d.calls) > 0 {
		d.fields["tool_calls"] = d.calls
	}
	return gjson.ParseBytes(encode(d.fields))
}

// textFields are the strings that come in pieces. Any other is repeated whole, as the role is.
var textFields = []string{"text", "arguments", "refusal", "reasoning", "reasoning_content", "reasoning_text", "summary", "thinking"}

// A growingText is such a string.
type growingText struct{ strings.Builder }

func (t *growingText) MarshalJSON() ([]byte, error) { return json.Marshal(t.String()) }

// merge adds a piece of an object to what has come of it.
func merge(into object, piece gjson.Result) {
	for name, value := range piece.Map() {
		mergeField(into, name, value)
	}
}

func mergeField(into object, name string, value gjson.Result) {
	switch {
	case value.Type == gjson.Null:
	case value.Type == gjson.String && slices.Contains(textFields, name):
		text, begun := into[name].(*growingText)
		if !begun {
			text = new(growingText)
			into[name] = text
		}
		text.WriteString(value.Str)
	case value.Type == gjson.String:
		if value.Str != "" {
			into[name] = value.Str
		}
	case value.IsObject() && name != "arguments": // arguments that are an object come whole
		inner, begun := into[name].(object)
		if !begun {
			inner = object{}
			into[name] = inner
		}
		merge(inner, value)
	case value.IsArray():
		list, _ := into[name].([]any)
		for _, item := range value.Array() {
			list = mergeItem(list, item)
		}
		if len(list) > 0 {
			into[name] = list
		}
	default:
		into[name] = json.RawMessage(value.Raw)
	}
}

// mergeItem adds a piece to a list of blocks, such as OpenRouter's reasoning_details.
func mergeItem(list []any, item gjson.Result) []any {
	if !item.IsObject() {
		return append(list, json.RawMessage(item.Raw))
	}
	if len(list) > 0 {
		if last, isBlock := list[len(list)-1].(object); isBlock && continues(item, last) {
			merge(last, item)
			return list
		}
	}
	block := object{}
	merge(block, item)
	return append(list, block)
}

// continues reports whether a piece is more of a block. A signature ends a block, and encrypted data comes whole.
func continues(piece gjson.Result, block object) bool {
	index, _ := block["index"].(json.RawMessage)
	sameIndex := !piece.Get("index").Exists() || piece.Get("index").Raw == string(index)
	return block["type"] == piece.Get("type").Str && sameIndex && block["signature"] == nil && block["data"] == nil
}
