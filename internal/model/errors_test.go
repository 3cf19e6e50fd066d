package model_test

import (
	"net/http"
	"testing"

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
		{502, `<html><style>p{}</style><h1>Bad gateway</h1></html>`, model.Transient, "502 Bad Gateway: Bad gateway", 0},
		{200, `<html>Welcome</html>`, model.Misconfigured, "Welcome (check --model, and that OPENAI_BASE_URL", 0},
		{401, `{"error":{"message":"sk-the-secret is wrong"}}`, model.Misconfigured, "[the key] is wrong (check OPENAI_API_KEY)", 0},
		{429, `{"error":{"code":"insufficient_quota","message":"Out of credit"}}`, model.Refused, "Out of credit", 0},
		{429, `{"error":{"message":"too many tokens in a minute"}}`, model.Transient, "in a minute", 0},
		{529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`, model.Transient, "Overloaded", 0},
		{200, `{"error":{"code":402,"message":"Pay first"}}`, model.Refused, "Pay first", 0},
		{200, `{"choices":[{"error":{"code":503,"message":"Upstream","metadata":{"raw":"is down"}}}]}`, model.Transient, "Upstream is down", 0},
		{200, `{"choices":[]}`, model.Transient, "200 OK", 0},
		{400, `{"error":{"code":"context_length_exceeded"}}`, model.Overflow, "", 0},
		{400, `{"message":"This model's maximum context length is 16384 tokens."}`, model.Overflow, "", 16384},
		{400, `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, model.Overflow, "", 200000},
		{400, `{"message":"However, the model's context length is only 32768 tokens"}`, model.Overflow, "", 32768},
		{400, `{"message":"The input is longer than the model's context length (8192 tokens)."}`, model.Overflow, "", 8192},
		{400, `{"error":"This model's maximum prompt length is 131072"}`, model.Overflow, "", 131072},
		{400, `{"error":"Your request exceeded model token limit"}`, model.Overflow, "", 0},
		{500, `{"error":{"type":"exceed_context_size_error","n_ctx":8192}}`, model.Overflow, "", 8192},
		{413, ``, model.Overflow, "", 0},
		{
			429, `{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000."}}`, model.Overflow, "",
			30000,
		},
		{500, `{"error":{"message":"tools param requires --jinja flag"}}`, model.Misconfigured, "--jinja", 0},
		{200, " \n", model.Transient, "200 OK", 0},
		{200, `{"choices":[{"mess`, model.Transient, "200 OK", 0},
		{402, `{"error":{"code":402,"message":"Add credits"}}`, model.Refused, "Add credits", 0},
		{
			429, `{"error":{"type":"rate_limit_error","message":"Capped","details":{"error_code":"enforced_spend_limit_reached"}}}`,
			model.Refused, "Capped", 0,
		},
		{429, `{"error":{"code":"project_spend_limit_exceeded","message":"Capped"}}`, model.Refused, "Capped", 0},
		{200, `{"status":"failed","error":{"code":"invalid_prompt","message":"Flagged"},"output":[]}`, model.Refused, "Flagged", 0},
		{400, `{"error":{"code":"content_filter","message":"Filtered"}}`, model.Refused, "Filtered", 0},
		{
			200, `{"choices":[{"finish_reason":"content_filter","message":{"content":"Par"}}]}`, model.Refused,
			"declined to answer (content_filter)", 0,
		},
		{200, `{"choices":[{"finish_reason":"insufficient_system_resource","message":{"content":"Par"}}]}`, model.Transient, "was lost", 0},
		{400, `{"error":{"message":"the prompt is longer than the context length currently available to the model"}}`, model.Overflow, "", 0},
		{
			400, `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}]`, model.Misconfigured,
			"(check OPENAI_API_KEY)", 0,
		},
		{400, `{"error":{"message":"m is not a valid model ID"}}`, model.Misconfigured, "(check --model)", 0},
		{504, `stream timeout`, model.Transient, "504", 0},
	} {
		s := serve(t, fine, answer(c.status, c.body))
		s.reply()
		failure := s.failure()
		require.Equal(t, c.kind, failure.Kind, c.body)
		require.Equal(t, c.window, failure.Window, c.body)
		require.ErrorContains(t, failure, c.says)
		require.Len(t, s.sent(), 2, c.body)
	}
}

func TestAWaitIsTakenFromWhereverTheServerPutsIt(t *testing.T) {
	const gemini = `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota",
		"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay": "120s"}]}}]`
	for name, limited := range map[string]http.HandlerFunc{
		"Gemini":     answer(429, gemini),
		"OpenRouter": answer(402, `{"error":{"code":402,"message":"In flight"}}`, "Retry-After", "120"),
	} {
		failure := serve(t, limited).failure()
		require.Equal(t, model.Transient, failure.Kind, name)
		require.InDelta(t, 135, failure.Wait.Seconds(), 15.01, name)
	}
}

func TestAnEmptyErrorFieldIsNoError(t *testing.T) {
	for _, none := range []string{`""`, `{}`, `false`, `null`} {
		require.Equal(t, "Hi.", serve(t, answer(200, `{"error":`+none+`,"choices":[{"message":{"content":"Hi."}}]}`)).reply().GetText())
	}
}
