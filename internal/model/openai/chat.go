package openai

import (
	"context"
	"encoding/json"
	"slices"

	sdk "github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// chat calls the chat completions API.
func (p *Provider) chat(ctx context.Context, call *model.Call) (*pb.Reply, error) {
	x := newExchange(p.endpoint, call)
	defer x.close()
	x.listName, x.list = "messages", chatMessages(call)
	if x.fields["stream"] == true && call.Use("stream_options") {
		x.fields["stream_options"] = sdk.StreamOptions{IncludeUsage: true}
	}
	request := sdk.ChatCompletionRequest{ReasoningEffort: call.Effort, Tools: chatTools(call.Tools)}
	if _, err := x.client().CreateChatCompletion(ctx, request); err != nil {
		return nil, err
	}

	answer := x.answer()
	if answer.Streamed() {
		return assembleCompletion(answer, call)
	}
	return readCompletion(answer)
}

func chatTools(tools []model.Tool) []sdk.Tool {
	var all []sdk.Tool
	for _, tool := range tools {
		all = append(all, sdk.Tool{Type: sdk.ToolTypeFunction, Function: new(function(tool))})
	}
	return all
}

func function(tool model.Tool) sdk.FunctionDefinition {
	return sdk.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters}
}

// chatMessages encodes the conversation.
func chatMessages(call *model.Call) [][]byte {
	memo, entries := call.Memo, call.Entries
	if memo == nil {
		memo = model.Memo{}
	} else if len(memo) > 2*len(entries) { // as after a compaction
		clear(memo)
	}
	var messages [][]byte
	var said string
	for i, entry := range entries {
		if data, known := memo[entry]; known {
			messages = append(messages, data)
			continue
		}
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			said += model.SendableText(body.Prompt.GetText())
			// Some chat templates refuse two user messages in a row.
			if !body.Prompt.GetSystem() && i+1 < len(entries) && entries[i+1].GetPrompt() != nil {
				said += "\n\n"
				continue
			}
			messages = append(messages, encode(object{"role": role(body.Prompt), "content": said}))
			said = ""
		case *pb.Entry_ToolResult:
			result := body.ToolResult
			memo[entry] = encode(object{
				"role": sdk.ChatMessageRoleTool, "content": model.SendableText(result.GetText()), "tool_call_id": result.GetCallId(),
			})
			messages = append(messages, memo[entry])
		case *pb.Entry_Reply:
			data := encode(assistantMessage(call, i))
			if !hasReasoning(body.Reply) { // which of that goes back can change from call to call
				memo[entry] = data
			}
			messages = append(messages, data)
		}
	}
	return messages
}

func role(prompt *pb.Prompt) string {
	if prompt.GetSystem() {
		return sdk.ChatMessageRoleSystem
	}
	return sdk.ChatMessageRoleUser
}

func hasReasoning(reply *pb.Reply) bool {
	hasExtra := func(call *pb.ToolCall) bool { return len(call.GetExtra()) > 0 }
	return len(reply.GetExtra()) > 0 || slices.ContainsFunc(reply.GetCalls(), hasExtra)
}

// assistantMessage gives the reply at an index of the conversation, with the fields that came with it.
func assistantMessage(call *model.Call, index int) object {
	reply := call.Entries[index].GetReply()
	message := replayedFields(call, index, reply.GetExtra())
	message["role"] = sdk.ChatMessageRoleAssistant

	var toolCalls []object
	for _, made := range reply.GetCalls() {
		toolCall := replayedFields(call, index, made.GetExtra())
		toolCall["id"], toolCall["type"] = made.GetId(), sdk.ToolTypeFunction
		toolCall["function"] = sdk.FunctionCall{Name: made.GetName(), Arguments: model.SendableArguments(made)}
		toolCalls = append(toolCalls, toolCall)
	}
	text := reply.GetText()
	if toolCalls == nil {
		text = model.SendableText(text)
	} else {
		message["tool_calls"] = toolCalls
	}

	thinking, _ := message[thinkingParts].(json.RawMessage)
	delete(message, thinkingParts)
	if content := contentOf(text, thinking); content != nil {
		message["content"] = content
	}
	return message
}

// replayedFields are those of a reply's or a tool call's other fields that the endpoint takes back.
func replayedFields(call *model.Call, index int, extra []byte) object {
	var stored map[string]json.RawMessage
	fields := object{}
	if len(extra) == 0 || json.Unmarshal(extra, &stored) != nil {
		return fields
	}
	for name, value := range stored {
		if call.Replay(index, name) {
			fields[name] = value
		}
	}
	return fields
}

// contentOf is plain text, or Mistral's list of parts if there is thinking. It is nil if there is neither.
func contentOf(text string, thinking json.RawMessage) any {
	var parts []json.RawMessage
	if len(thinking) > 0 && json.Unmarshal(thinking, &parts) == nil {
		if text != "" {
			parts = append(parts, encode(object{"type": "text", "text": text}))
		}
		return parts
	}
	if text == "" {
		return nil
	}
	return text
}
