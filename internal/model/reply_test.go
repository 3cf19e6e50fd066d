package model_test

import (
	"errors"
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
		"arguments as an object": `"tool_calls":[{"id":"1","function":` + call + `}]`,
		"encoded twice":          `"tool_calls":[{"id":"1","function":{"name":"read_file","arguments":"\"{\\\"path\\\":\\\"a\\\"}\""}}]`,
		"a number for an id":     `"content":null,"tool_calls":[{"id":7,"index":"0","function":` + call + `}]`,
		"the old form":           `"function_call":` + call,
		"bare in the content":    content(call),
		"fenced":                 content("```json\n" + call + "\n```"),
		"tagged":                 content("<tool_call>\n" + call + "\n</tool_call>"),
		"in a list":              content("[" + call + "]"),
		"with parameters":        content(`{"name":"read_file","parameters":{"path":"a"}}`),
		"after reasoning":        content("<think>Perhaps {a}.</think>\n" + call),
		"after unopened reasons": content("Perhaps a.\n</think>\n" + call),
		"in parts":               `"content":[{"type":"text","text":` + strconv.Quote(call) + `}]`,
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
	for _, text := range []string{"Call " + call + " to read it.", "For example:\n```\n" + call + "\n```", `{"name":"shop","arguments":{}}`, "[]", "[[]]"} {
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

func TestBrokenArgumentsAndEmptyMessagesAreNeverSent(t *testing.T) {
	s := serve(t, message(`"tool_calls":[{"id":"1","function":{"name":"read_file","arguments":"{\"path\":\"cut of"}}]`), message(`"content":""`))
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
	for _, field := range []string{`"reasoning_content":"Hm."`, `"reasoning_details":[{"n":12345678901234567890}]`, `"extra_content":{"google":{"thought_signature":"c2ln"}}`} {
		require.Contains(t, s.last(), field)
	}
}

func TestAFieldThatIsRefusedIsDroppedForGood(t *testing.T) {
	for refusal, kept := range map[string]bool{"reasoning_content is not allowed": true, "Extra inputs are not permitted": false} {
		s := serve(t, message(`"content":"x","reasoning_content":"Hm.","signature":"s"`), answer(400, refusal), fine)
		first := s.reply()
		s.reply(first)
		s.reply(first)
		require.Len(t, s.sent(), 4)
		require.NotContains(t, s.last(), "reasoning_content")
		require.Equal(t, kept, strings.Contains(s.last(), "signature"))
	}
}

func TestAFieldThatWasDroppedInErrorComesBack(t *testing.T) {
	s := serve(t, message(`"content":"x","signature":"s"`), answer(400, "Something went wrong"), fine, answer(400, "The signature is missing"), fine)
	first := s.reply()
	s.reply(first)
	require.NotContains(t, s.last(), "signature")
	s.reply(first)
	require.Contains(t, s.last(), `"signature":"s"`)
}

func TestMissingUsageIsEstimated(t *testing.T) {
	usage := serve(t, answer(200, `{"choices":[{"message":{"content":"`+strings.Repeat("word ", 80)+`"}}],"usage":null}`)).reply().GetUsage()
	require.True(t, usage.GetEstimated())
	require.Positive(t, usage.GetInputTokens())
	require.InDelta(t, 100, usage.GetOutputTokens(), 10)
}

func TestSilentTruncationIsToldFromDenseText(t *testing.T) {
	for counts, want := range map[[2]uint32]bool{{36_000, 4096}: true, {36_000, 2047}: true, {16_000, 4096}: false, {36_000, 5000}: false} {
		require.Equal(t, want, model.Truncated(&pb.Reply{RequestSize: counts[0], Usage: &pb.Usage{InputTokens: uint64(counts[1])}}, nil), counts)
	}
	before := &pb.Reply{RequestSize: 24_000, Usage: &pb.Usage{InputTokens: 5000}}
	require.True(t, model.Truncated(&pb.Reply{RequestSize: 36_000, Usage: before.GetUsage()}, before), "a longer request, and no more tokens")
}

var responded = answer(200, `{"status":"completed","error":null,"output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"c2VhbGVk"},
	{"type":"function_call","id":"fc_1","call_id":"call_1","name":"read_file","arguments":"{\"path\":\"a\"}"}],
	"usage":{"input_tokens":50,"output_tokens":5,"input_tokens_details":{"cached_tokens":20}}}`)

func TestAModelThatNeedsTheResponsesAPIGetsIt(t *testing.T) {
	s := serve(t, answer(404, `{"error":{"message":"This model is only supported in v1/responses and not in v1/chat/completions."}}`), responded)
	first := s.reply()
	require.EqualValues(t, 20, first.GetUsage().GetCachedInputTokens())
	s.reply(first)
	require.Len(t, s.sent(), 3, "it is remembered")
	require.Equal(t, "/v1/responses", s.requests[2].URL.Path)
	require.Regexp(t, `"encrypted_content":"c2VhbGVk".*"call_id":"call_1".*"output":"\(empty\)","type":"function_call_output".*"store":false`, s.last())
}
