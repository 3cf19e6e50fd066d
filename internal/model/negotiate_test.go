package model_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// without refuses, in some words, each request that holds a text.
func without(text, words string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), text) {
			http.Error(w, words, http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		next(w, r)
	}
}

var reasoned = message(`"content":"x","reasoning_content":"Hm.","signature":"s"`)

func TestAFieldThatIsRefusedByNameIsDroppedForGood(t *testing.T) {
	s := serve(t, without("reasoning_content", "reasoning_content is not allowed", reasoned))
	first := s.reply()
	s.reply(first, s.reply(first))
	require.Len(t, s.sent(), 4)
	require.Contains(t, s.last(), "signature")
}

func TestFieldsThatAreRefusedTwiceWithNoNameAreDroppedForGood(t *testing.T) {
	s := serve(t, without("reasoning_content", "Extra inputs are not permitted", reasoned))
	first := s.reply()
	second := s.reply(first)
	s.reply(first, second, s.reply(first, second))
	require.Len(t, s.sent(), 6)
}

func TestOneStrayRefusalCostsNoLaterReasoning(t *testing.T) {
	s := serve(t, reasoned, answer(400, "Something went wrong"), reasoned)
	first := s.reply()
	s.reply(first, s.reply(first))
	require.Equal(t, 1, strings.Count(s.last(), `"signature":"s"`))
}

func TestARefusedFeatureIsLeftOutAndTheRestKept(t *testing.T) {
	for _, c := range []struct{ api, refused, words, kept string }{
		{model.Chat, "prompt_cache_key", `Unknown name "prompt_cache_key": Cannot find field.`, `"stream_options"`},
		{
			model.Chat,
			"stream_options",
			`{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`,
			`"prompt_cache_key"`,
		},
		{model.Chat, "stream_options", `Bad request`, `"stream":true`},
		{model.Chat, `"stream":true`, `Bad request`, `"reasoning_effort":"high"`},
		{model.Messages, `"max_tokens":32000`, `max_tokens: 32000 > 8192, which is the maximum allowed`, `"cache_control"`},
		{
			model.Messages,
			`"max_tokens":32000`,
			`'max_tokens' is too large. This model's maximum context length is 32768 tokens`,
			`"cache_control"`,
		},
		{model.Messages, `"adaptive"`, `adaptive thinking is not supported on this model`, `"effort":"high"`},
	} {
		s := serve(t, without(c.refused, c.words, scripted(modeltest.Reply{Content: "Fine."}))).on(c.api)
		asked := request()
		asked.CacheKey, asked.Effort = "k", "high"
		_, err := s.complete(asked)
		require.NoError(t, err, c.words)
		require.Contains(t, s.last(), c.kept, c.words)
	}
}

func TestARefusalThatNoChangeCuresIsReportedAsItFirstCame(t *testing.T) {
	s := serve(t, answer(400, "The first"), answer(400, "Another"), answer(400, "Another"), fine)
	require.ErrorContains(t, s.failure(), "The first")
	s.reply()
	require.Equal(t, s.sent()[0], s.last(), "nothing is remembered")
}

func TestAGuessIsRememberedOnlyTheSecondTime(t *testing.T) {
	well := scripted(modeltest.Reply{Content: "Fine."})
	s := serve(t, answer(400, "Provider returned error"), well).on(model.Messages)
	s.reply()
	s.reply()
	require.Contains(t, s.last(), "cache_control")

	s = serve(t, without("cache_control", "Bad request", well)).on(model.Messages)
	for range 3 {
		s.reply()
	}
	require.Len(t, s.sent(), 2+2+1)
}
