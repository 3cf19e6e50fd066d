package model_test

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

func TestACallRunsHoweverItIsWritten(t *testing.T) {
	content := func(text string) string { return `"content":` + strconv.Quote(text) }
	const call = `{"name":"read_file","arguments":{"path":"a"}}`
	for name, fields := range map[string]string{
		"arguments as an object":  `"tool_calls":[{"id":"1","function":` + call + `}]`,
		"encoded twice":           `"tool_calls":[{"id":"1","function":{"name":"read_file","arguments":"\"{\\\"path\\\":\\\"a\\\"}\""}}]`,
		"a number for an id":      `"content":null,"tool_calls":[{"id":7,"index":"0","function":` + call + `}]`,
		"the old form":            `"function_call":` + call,
		"bare in the content":     content(call),
		"fenced":                  content("```json\n" + call + "\n```"),
		"tagged":                  content("<tool_call>\n" + call + "\n</tool_call>"),
		"in a list":               content("[" + call + "]"),
		"with parameters":         content(`{"name":"read_file","parameters":{"path":"a"}}`),
		"after reasoning":         content("<think>Perhaps {a}.</think>\n" + call),
		"after unopened reasons":  content("Perhaps a.\n</think>\n" + call),
		"after braces in reasons": content("try {x}</think>" + call),
		"after tags in reasons":   content("if a < b, use <div>\n</think>\n\n<tool_call>" + call + "</tool_call>"),
		"in parts":                `"content":[{"type":"text","text":` + strconv.Quote(call) + `}]`,
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, message(fields))
			reply := s.reply()
			require.Len(t, reply.GetCalls(), 1)
			require.Equal(t, `read_file {"path":"a"}`, reply.GetCalls()[0].GetName()+" "+reply.GetCalls()[0].GetArguments())
			s.reply(reply)
			require.Contains(t, s.last(), `"arguments":"{\"path\":\"a\"}"`, "history holds a string")
		})
	}
	for _, text := range []string{
		"Call " + call + " to read it.", "For example:\n```\n" + call + "\n```", `{"name":"shop","arguments":{}}`, "[]", "[[]]",
		"Strip the </think> tag.",
	} {
		reply := serve(t, message(content(text))).reply()
		require.Empty(t, reply.GetCalls())
		require.Equal(t, text, reply.GetText())
	}
}

func TestEveryCallGetsAnIdOfItsOwn(t *testing.T) {
	for _, id := range []string{"", "call_0"} {
		call := `{"id":"` + id + `","function":{"name":"read_file","arguments":"{}"}}`
		s := serve(t, message(`"tool_calls":[`+call+`,`+call+`]`))
		first := s.reply()
		ids := map[string]bool{"": true}
		for _, call := range slices.Concat(first.GetCalls(), s.reply(first).GetCalls()) {
			ids[call.GetId()] = true
		}
		require.Len(t, ids, 5)
	}
}

func TestACallThatIsNotUTF8CanBeStored(t *testing.T) {
	s := serve(t, message("\"tool_calls\":[{\"id\":\"a\xff\",\"function\":{\"name\":\"b\xff\",\"arguments\":\"c\xff\"}}]"))
	_, err := proto.Marshal(s.reply())
	require.NoError(t, err)
}

func TestBrokenArgumentsAndEmptyMessagesAreNeverSent(t *testing.T) {
	s := serve(t, message(`"tool_calls":[{"id":"1","function":{"name":"read_file","arguments":"{\"path\":\"cut of"}}]`),
		message(`"content":""`))
	s.reply(s.reply(), s.reply())
	require.NotContains(t, s.last(), "cut of")
	require.Contains(t, s.last(), `"arguments":"{}"`)
	require.Equal(t, 2, strings.Count(s.last(), `"content":"(empty)"`), "the result, and the reply that said nothing")
}

func TestUnknownFieldsGoBackAfterARestart(t *testing.T) {
	s := serve(t, message(`"reasoning_content":"Hm.","reasoning_details":[{"n":12345678901234567890}],
		"tool_calls":[{"id":"1","extra_content":{"google":{"thought_signature":"c2ln"}},"function":{"name":"read_file","arguments":"{}"}}]`))
	stored, err := proto.Marshal(s.reply())
	var reply pb.Reply
	require.NoError(t, errors.Join(err, proto.Unmarshal(stored, &reply)))
	s.with(func(*model.Endpoint) {}).reply(&reply)
	for _, field := range []string{
		`"reasoning_content":"Hm."`,
		`"reasoning_details":[{"n":12345678901234567890}]`,
		`"extra_content":{"google":{"thought_signature":"c2ln"}}`,
	} {
		require.Contains(t, s.last(), field)
	}
}

func TestMissingUsageIsEstimated(t *testing.T) {
	usage := serve(t, answer(200, `{"choices":[{"message":{"content":"`+strings.Repeat("word ", 80)+`"}}],"usage":null}`)).reply().GetUsage()
	require.True(t, usage.GetEstimated())
	require.Positive(t, usage.GetInputTokens())
	require.InDelta(t, 100, usage.GetOutputTokens(), 10)
}

var responded = answer(200, `{"status":"completed","error":null,"output":[
	{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"c2VhbGVk"},
	{"type":"function_call","id":"fc_1","call_id":"call_1","name":"read_file","arguments":"{\"path\":\"a\"}"}],
	"usage":{"input_tokens":50,"output_tokens":5,"input_tokens_details":{"cached_tokens":20}}}`)

func TestAModelThatNeedsTheResponsesAPIGetsIt(t *testing.T) {
	s := serve(t, answer(404, `{"error":{"message":"This model is only supported in v1/responses and not in v1/chat/completions."}}`),
		responded)
	first := s.reply()
	require.EqualValues(t, 20, first.GetUsage().GetCachedInputTokens())
	s.reply(first)
	require.Len(t, s.sent(), 3, "it is remembered")
	require.Equal(t, "/v1/responses", s.requests[2].URL.Path)
	require.Regexp(t, `"encrypted_content":"c2VhbGVk".*"call_id":"call_1".*"type":"function_call_output".*"output":"\(empty\)".*"store":false`,
		s.last())
}

func TestAModelKnownToNeedTheResponsesAPIStillWorksOnAGatewayWithChatAlone(t *testing.T) {
	asked := request()
	asked.Model = "gpt-6.2-sol"
	for want, answers := range map[string][]http.HandlerFunc{
		"/v1/chat/completions": {fine},
		"/v1/responses":        {answer(400, "Tools are not supported here"), responded},
	} {
		s := serve(t, answers...)
		_, err := s.complete(asked)
		require.NoError(t, err)
		require.Equal(t, want, s.requests[len(answers)-1].URL.Path)
	}
}
