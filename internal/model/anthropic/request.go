package anthropic

import (
	"encoding/json"
	"regexp"
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/packages/param"
	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

// The API needs a limit on output, which includes thinking. The lower one is for a model that refuses the other.
const maxOutput, lowMaxOutput = 32_000, 4096

func parameters(call *model.Call) sdk.MessageNewParams {
	request := sdk.MessageNewParams{Model: call.Model, MaxTokens: lowMaxOutput}
	if call.Use(model.LongOutput) {
		request.MaxTokens = maxOutput
	}
	if call.Temperature != nil {
		request.Temperature = sdk.Float(*call.Temperature)
	}
	setEffort(&request, call)
	for _, tool := range call.Tools {
		request.Tools = append(request.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Parameters),
		}})
	}
	for i, entry := range call.Entries {
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			text := model.SendableText(body.Prompt.GetText())
			if body.Prompt.GetSystem() {
				request.System = append(request.System, sdk.TextBlockParam{Text: text})
			} else {
				addUserBlock(&request, sdk.NewTextBlock(text))
			}
		case *pb.Entry_ToolResult:
			result := body.ToolResult
			text := model.SendableText(result.GetText())
			addUserBlock(&request, sdk.NewToolResultBlock(callID(result.GetCallId()), text, result.GetUse().GetFailed()))
		case *pb.Entry_Reply:
			request.Messages = append(request.Messages, sdk.NewAssistantMessage(assistantBlocks(call, i)...))
		}
	}
	if call.Use("cache_control") {
		markForCache(&request)
	}
	return request
}

// setEffort sends nothing unasked, which leaves thinking to the model's own default.
func setEffort(request *sdk.MessageNewParams, call *model.Call) {
	switch call.Effort {
	case "":
	case "none":
		request.Thinking.OfDisabled = new(sdk.NewThinkingConfigDisabledParam())
	default:
		request.OutputConfig.Effort = sdk.OutputConfigEffort(call.Effort)
		if call.Use("adaptive") {
			request.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{}
		}
	}
}

// addUserBlock keeps all that follows a reply in one message, as the results of its calls must be.
func addUserBlock(request *sdk.MessageNewParams, block sdk.ContentBlockParamUnion) {
	last := len(request.Messages) - 1
	if last < 0 || request.Messages[last].Role != sdk.MessageParamRoleUser {
		request.Messages = append(request.Messages, sdk.NewUserMessage(block))
		return
	}
	request.Messages[last].Content = append(request.Messages[last].Content, block)
}

// assistantBlocks gives the reply at an index of the conversation. With thinking, its blocks go back as they came
// and in their order, as the API checks their signatures.
func assistantBlocks(call *model.Call, index int) []sdk.ContentBlockParamUnion {
	reply := call.Entries[index].GetReply()
	original := gjson.ParseBytes(reply.GetBlocks()).Array()
	calls := reply.GetCalls()
	isCall := func(block gjson.Result) bool { return block.Get("type").Str == toolUse }
	// Calls that were read from the text have no blocks, and thinking alone is no message.
	whole := slices.ContainsFunc(original, isCall) || len(calls) == 0 && reply.GetText() != ""
	if len(original) == 0 || !whole || !call.Replay(index, thinking) {
		return plainBlocks(reply)
	}

	var blocks []sdk.ContentBlockParamUnion
	for _, block := range original {
		switch {
		case isCall(block) && len(calls) == 0: // there were more than are run
			return blocks
		case isCall(block):
			blocks = append(blocks, callBlock(calls[0]))
			calls = calls[1:]
		default:
			blocks = append(blocks, param.Override[sdk.ContentBlockParamUnion](json.RawMessage(block.Raw)))
		}
	}
	return blocks
}

// plainBlocks are a reply without its thinking.
func plainBlocks(reply *pb.Reply) []sdk.ContentBlockParamUnion {
	var blocks []sdk.ContentBlockParamUnion
	if reply.GetText() != "" || len(reply.GetCalls()) == 0 {
		blocks = append(blocks, sdk.NewTextBlock(model.SendableText(reply.GetText())))
	}
	for _, call := range reply.GetCalls() {
		blocks = append(blocks, callBlock(call))
	}
	return blocks
}

func callBlock(call *pb.ToolCall) sdk.ContentBlockParamUnion {
	return sdk.NewToolUseBlock(callID(call.GetId()), json.RawMessage(model.SendableArguments(call)), call.GetName())
}

var notInID = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// callID makes the id that another API gave fit this one.
func callID(id string) string { return notInID.ReplaceAllString(id, "_") }

// markForCache sets three of the four marks that a request may have. The one on the system prompt lets other runs
// share it and the tools. The one at the end stores this request. The one at the end of the request before finds
// that one again, which the API would miss after a turn of more than 20 blocks.
func markForCache(request *sdk.MessageNewParams) {
	if last := len(request.System) - 1; last >= 0 {
		request.System[last].CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	marked := 0
	for _, message := range slices.Backward(request.Messages) {
		if message.Role != sdk.MessageParamRoleUser {
			continue
		}
		*message.Content[len(message.Content)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
		marked++
		if marked == 2 {
			return
		}
	}
}
