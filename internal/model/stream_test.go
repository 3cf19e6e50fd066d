package model_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/model"
)

// stream sends each text as an event's data. One that starts with a colon is a comment.
func stream(events ...string) http.HandlerFunc {
	var body strings.Builder
	for _, event := range events {
		if !strings.HasPrefix(event, ":") {
			body.WriteString("data: ")
		}
		body.WriteString(strings.Join(strings.Fields(event), " ") + "\n\n")
	}
	return answer(200, body.String(), "Content-Type", "text/event-stream")
}

func delta(fields string) string { return `{"choices":[{"index":0,"delta":{` + fields + `}}]}` }

const stop, done = `{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`, "[DONE]"

func TestAStreamIsReadHoweverItIsFramed(t *testing.T) {
	hi := delta(`"content":"Hi."`)
	for name, server := range map[string]http.HandlerFunc{
		"comments":          answer(200, strings.Repeat(": PROCESSING\n\n", 1000)+"data: "+hi+"\n\n:\n\ndata: "+stop+"\n\n"),
		"CRLF and no space": answer(200, "data:"+hi+"\r\n\r\ndata:"+stop+"\r\n\r\n", "Content-Type", "application/json"),
		"no last newline":   answer(200, "data: "+hi+"\n\ndata: "+stop),
		"no choices first": stream(`{"choices":[],"prompt_filter_results":[]}`, `{"error":null,"choices":[{"delta":{"content":"Hi."}}]}`, stop,
			done),
		"one whole message": stream(`{"choices":[{"message":{"content":"Hi."},"finish_reason":"stop"}]}`, done),
		"cut after its end": answer(200, "data: "+hi+"\n\ndata: "+stop+"\n\n", "Content-Length", "5000"),
		"a document":        answer(200, `{"choices":[{"message":{"content":"Hi."}}]}`, "Content-Type", "text/event-stream"),
	} {
		require.Equal(t, "Hi.", serve(t, server).reply().GetText(), name)
	}
}

func TestAnErrorInMidStreamIsClassedLikeAnyOther(t *testing.T) {
	begin := map[string]string{
		model.Chat:      delta(`"tool_calls":[{"index":0,"id":"1","function":{"name":"read_file","arguments":"{}"}}]`),
		model.Responses: `{"type":"response.created"}`,
		model.Messages:  `{"type":"message_start","message":{"usage":{"input_tokens":7}}}`,
	}
	for _, c := range []struct {
		api, event string
		kind       model.Kind
	}{
		{model.Chat, done, model.Transient},
		{model.Chat, `{"choi`, model.Transient},
		{model.Chat, `{"error":{"code":502,"message":"x"},"choices":[{"delta":{},"finish_reason":"error"}]}`, model.Transient},
		{model.Chat, `{"error":{"code":402,"message":"x"}}`, model.Refused},
		{model.Chat, `{"error":"the prompt is longer than the context length"}`, model.Overflow},
		{model.Chat, `{"choices":[{"delta":{},"finish_reason":"content_filter"}]}`, model.Refused},
		{model.Responses, `{"type":"error","code":"rate_limit_exceeded","message":"x"}`, model.Transient},
		{model.Responses, `{"type":"error","error":{"type":"insufficient_quota","message":"x"}}`, model.Refused},
		{model.Responses, `{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"x"}}}`, model.Refused},
		{model.Responses, `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`, model.Overflow},
		{model.Responses, `{"type":"response.failed","response":{"error":{"code":"server_error"}}}`, model.Transient},
		{model.Responses, `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`, model.Refused},
		{model.Messages, `{"type":"error","error":{"type":"overloaded_error","message":"x"}}`, model.Transient},
		{model.Messages, `{"type":"error","error":{"type":"invalid_request_error","message":"x"}}`, model.Refused},
		{model.Messages, `{"type":"message_stop"}`, model.Transient},
		{model.Messages, `{"type":"content_block_delta","index":3,"delta":{"type":"text_delta"}}`, model.Transient},
	} {
		s := serve(t, stream(begin[c.api], c.event)).on(c.api)
		require.Equal(t, c.kind, s.failure().Kind, c.event)
		if c.kind == model.Transient {
			require.Equal(t, strings.Contains(c.event, "rate_limit"), len(s.lost) == 0, c.event)
		}
	}
}

func TestARateLimitInsideAStreamSaysHowLongToWait(t *testing.T) {
	const failed = `{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Please try again in 1m40.5s."}}}`
	require.Greater(t, serve(t, stream(`{"type":"response.created"}`, failed)).on(model.Responses).failure().Wait.Seconds(), 100.0)
}

func TestAFinishReasonCountsOnlyForWhatCameBeforeIt(t *testing.T) {
	call := delta(`"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]`)
	const length = `{"choices":[{"delta":{},"finish_reason":"length"}]}`
	require.True(t, serve(t, stream(call, length, stop, done)).reply().GetCutOff())
	require.Equal(t, model.Transient, serve(t, stream(call, stop, call)).failure().Kind)
}

func TestAReplyThatUsedAllItsOutputIsCutOffWhateverItsReason(t *testing.T) {
	for limit, want := range map[float64]bool{5: true, 6: false} {
		s := serve(t, fine).with(func(e *model.Endpoint) { e.Body = map[string]any{"max_tokens": limit} })
		require.Equal(t, want, s.reply().GetCutOff())
	}
}

func TestAServerWhoseStreamsHaveNoFinishReasonGetsWholeReplies(t *testing.T) {
	unfinished := stream(delta(`"content":"`+strings.Repeat("word", 100)+`"`), done)
	s := serve(t, unfinished, unfinished, fine).patient()
	require.Equal(t, "Fine.", s.reply().GetText())
	require.Contains(t, s.last(), `"stream":false`)
	require.EqualValues(t, 100, s.lost[0].GetOutputTokens())
}

func TestARefusalByClaudeNeedsAPersonAndIsPaidFor(t *testing.T) {
	s := serve(t, answer(200, `{"content":[],"stop_reason":"refusal","usage":{"input_tokens":7,"output_tokens":2}}`)).on(model.Messages)
	require.Equal(t, model.Refused, s.failure().Kind)
	require.EqualValues(t, 7, s.lost[0].GetInputTokens())
}

func TestCallsAreJoinedInEveryDialect(t *testing.T) {
	call := func(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }
	for name, events := range map[string][]string{
		"side by side": {
			call(`"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\""}`), call(`"index":1,"id":"2","function":{"name":"g"}`),
			call(`"index":0,"function":{"arguments":":1}"}`), call(`"index":1,"id":"","function":{"name":null,"arguments":"{\"b\":2}"}`),
		},
		"with no index or id": {
			call(`"id":"","function":{"name":"f","arguments":"{\"a\":1}"}`), call(`"id":"","function":{"name":"g","arguments":"{\"b\":2}"}`),
		},
		"with the name in every piece": {
			call(`"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\""}`),
			call(`"index":0,"id":"1","function":{"name":"f","arguments":":1}"}`),
			call(`"index":0,"id":"2","function":{"name":"g","arguments":{"b":2}}`),
		},
	} {
		var joined string
		for _, call := range serve(t, stream(append(events, stop)...)).reply().GetCalls() {
			joined += call.GetName() + call.GetArguments()
		}
		require.Equal(t, `f{"a":1}g{"b":2}`, joined, name)
	}
}

func TestStreamedReasoningGoesBackWhole(t *testing.T) {
	s := serve(t, stream(
		delta(`"role":"assistant","channel":"analysis","reasoning_content":"One"`), delta(`"channel":"analysis","reasoning_content":", two."`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","index":0,"data":"a"}]`),
		delta(`"reasoning_details":[{"type":"reasoning.encrypted","index":0,"data":"b"}]`),
		delta(`"tool_calls":[{"id":"1","extra_content":{"google":{"thought_signature":"c2ln"}},"function":{"name":"f","arguments":"{}"}}]`),
		stop))
	s.reply(s.reply())
	for _, field := range []string{
		`"channel":"analysis"`, `"reasoning_content":"One, two."`, `"extra_content":{"google":{"thought_signature":"c2ln"}}`,
		`[{"data":"a","index":0,"type":"reasoning.encrypted"},{"data":"b","index":0,"type":"reasoning.encrypted"}]`,
	} {
		require.Contains(t, s.last(), field)
	}
}

func TestMistralsThinkingPartsGoBack(t *testing.T) {
	thinking := func(text string) string {
		return `{"thinking":[{"text":"` + text + `","type":"text"}],"type":"thinking"}`
	}
	const said = `{"text":"Hi.","type":"text"}`
	for _, server := range []http.HandlerFunc{
		message(`"content":[` + thinking("One, two.") + `,` + said + `]`),
		stream(delta(`"content":""`), delta(`"content":[`+thinking("One")+`]`),
			delta(`"content":[`+thinking(", two.")+`,{"type":"text","text":"H"}]`), delta(`"content":"i."`), stop),
	} {
		s := serve(t, server)
		first := s.reply()
		require.Equal(t, "Hi.", first.GetText())
		s.reply(first)
		require.Contains(t, s.last(), `"content":[`+thinking("One, two.")+`,`+said+`]`)
	}
}

func TestAFinishReasonThatIsNotKnownCountsAsCutOff(t *testing.T) {
	for reason, cutOff := range map[string]bool{
		"length":        true,
		"model_length":  true,
		"something_new": true,
		"STOP":          false,
		"tool_calls":    false,
	} {
		reply := serve(t, answer(200, `{"choices":[{"message":{"content":"x"},"finish_reason":"`+reason+`"}]}`)).reply()
		require.Equal(t, cutOff, reply.GetCutOff(), reason)
	}
}
