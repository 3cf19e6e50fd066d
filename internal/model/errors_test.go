package model_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/model"
)

func TestEachFailureSaysWhatCanBeDone(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		kind   model.Kind
		says   string
		window int
	}{
		{400, `{"error":"x y"}`, model.Refused, "/v1 answered 400 Bad Request: x y", 0},
		{422, `{"detail":"no such field"}`, model.Refused, "no such field", 0},
		{400, `[{"error":{"code":400,"message":"a list of one"}}]`, model.Refused, ": a list of one", 0},
		{502, `<html><style>p{}</style><h1>Bad gateway</h1></html>`, model.Passing, "502 Bad Gateway: Bad gateway", 0},
		{200, `<html>Welcome</html>`, model.Misconfigured, "Welcome (check --model, and that OPENAI_BASE_URL", 0},
		{401, `{"error":{"message":"sk-the-secret is wrong"}}`, model.Misconfigured, "[the key] is wrong (check OPENAI_API_KEY)", 0},
		{429, `{"error":{"code":"insufficient_quota","message":"Out of credit"}}`, model.Refused, "Out of credit", 0},
		{429, `{"error":{"message":"too many tokens in a minute"}}`, model.Passing, "in a minute", 0},
		{529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, model.Passing, "Overloaded", 0},
		{200, `{"error":{"code":402,"message":"Pay first"}}`, model.Refused, "Pay first", 0},
		{200, `{"choices":[{"error":{"code":503,"message":"Upstream","metadata":{"raw":"is down"}}}]}`, model.Passing, "Upstream is down", 0},
		{200, `{"choices":[]}`, model.Passing, "200 OK", 0},
		{400, `{"error":{"code":"context_length_exceeded"}}`, model.Overflow, "", 0},
		{400, `{"message":"This model's maximum context length is 16384 tokens."}`, model.Overflow, "", 16384},
		{400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, model.Overflow, "", 200000},
		{400, `{"message":"However, the model's context length is only 32768 tokens"}`, model.Overflow, "", 32768},
		{400, `{"message":"The input is longer than the model's context length (8192 tokens)."}`, model.Overflow, "", 8192},
		{400, `{"error":"This model's maximum prompt length is 131072"}`, model.Overflow, "", 131072},
		{400, `{"error":"Your request exceeded model token limit"}`, model.Overflow, "", 0},
		{500, `{"error":{"type":"exceed_context_size_error","n_ctx":8192}}`, model.Overflow, "", 8192},
		{413, ``, model.Overflow, "", 0},
		{429, `{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000."}}`, model.Overflow, "", 30000},
		{500, `{"error":{"message":"tools param requires --jinja flag"}}`, model.Misconfigured, "--jinja", 0},
		{200, " \n", model.Passing, "200 OK", 0},
		{200, `{"choices":[{"mess`, model.Passing, "200 OK", 0},
	} {
		s := serve(t, answer(c.status, c.body))
		failure := s.failure()
		require.Equal(t, c.kind, failure.Kind, c.body)
		require.Equal(t, c.window, failure.Window, c.body)
		require.ErrorContains(t, failure, c.says)
		require.Len(t, s.sent(), 1)
	}
}

func TestWhatMayPassIsTriedAgain(t *testing.T) {
	for name, first := range map[string]http.HandlerFunc{
		"a rate limit": answer(429, "", "Retry-After-Ms", "20"),
		"an outage":    answer(503, "", "Retry-After", "0.02"),
		"a cut":        answer(200, `{"choi`, "Content-Length", "500"),
		"silence":      func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, first, fine).with(func(e *model.Endpoint) { e.Timeout, e.Patience = time.Second, time.Minute })
			require.Equal(t, "Fine.", s.reply().GetText())
			require.Equal(t, s.sent()[0], s.last())
		})
	}
}

func TestOneRateLimitHoldsEveryCall(t *testing.T) {
	s := serve(t, answer(429, "", "Retry-After", "10800"), fine).with(func(e *model.Endpoint) { e.Patience = time.Minute })
	for range 3 {
		failure := s.failure()
		require.Equal(t, model.Passing, failure.Kind)
		require.Greater(t, failure.Wait, 170*time.Minute)
	}
	require.Len(t, s.sent(), 1)
}

func TestAModelThatNeverRepliesIsNotPaidForEver(t *testing.T) {
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).with(func(e *model.Endpoint) { e.Timeout, e.Patience = time.Second, time.Hour })
	failure := s.failure()
	require.Equal(t, model.Refused, failure.Kind)
	require.ErrorContains(t, failure, "raise --model-timeout")
	require.Len(t, s.sent(), 3)
}

func TestAnEmptyErrorFieldIsNoError(t *testing.T) {
	for _, none := range []string{`""`, `{}`, `false`, `null`} {
		require.Equal(t, "Hi.", serve(t, answer(200, `{"error":`+none+`,"choices":[{"message":{"content":"Hi."}}]}`)).reply().GetText())
	}
}
