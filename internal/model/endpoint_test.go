package model_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/model/anthropic"
	"github.com/greenlight/greenlight/internal/model/openai"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A server gives raw answers in turn, and keeps what it was sent.
type server struct {
	*testing.T
	endpoint model.Endpoint
	client   *model.Client
	answers  []http.HandlerFunc
	// loaded answers the question that only Ollama knows.
	loaded http.HandlerFunc
	// lost are the calls that the client has reported as such.
	lost []*pb.Usage

	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

// serve gives the answers on a port. The last one is given again and again.
func serve(t *testing.T, answers ...http.HandlerFunc) *server {
	s := &server{T: t, answers: answers, loaded: http.NotFound}
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	return s.with(func(e *model.Endpoint) {
		*e = model.Endpoint{BaseURL: listening.URL + "/v1", APIKey: "sk-the-secret", Timeout: time.Minute}
	})
}

// serveInMemory is serve for a test under synctest.
func serveInMemory(t *testing.T, answers ...http.HandlerFunc) *server {
	s := &server{T: t, answers: answers, loaded: http.NotFound}
	transport := testbed.ServeInMemory(t, s)
	return s.with(func(e *model.Endpoint) {
		*e = model.Endpoint{BaseURL: "http://model.test/v1", APIKey: "sk-the-secret", Timeout: time.Minute, Transport: transport}
	})
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/api/ps" {
		s.loaded(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	s.requests = append(s.requests, r)
	s.bodies = append(s.bodies, string(body))
	answer := s.answers[min(len(s.bodies), len(s.answers))-1]
	s.mu.Unlock()
	answer(w, r)
}

// with makes a new client, as a restart would.
func (s *server) with(change func(*model.Endpoint)) *server {
	change(&s.endpoint)
	var provider model.Provider = openai.New(s.endpoint)
	if s.endpoint.Vendor().Name != "openai" {
		provider = anthropic.New(s.endpoint)
	}
	s.client = model.New(s.endpoint, provider)
	return s
}

func (s *server) on(api string) *server { return s.with(func(e *model.Endpoint) { e.API = api }) }

func (s *server) patient() *server {
	return s.with(func(e *model.Endpoint) { e.Patience = time.Minute })
}

func (s *server) complete(request model.Request) (*pb.Reply, error) {
	request.Lost = func(usage *pb.Usage, _ *model.Error) error {
		s.lost = append(s.lost, usage)
		return nil
	}
	return s.client.Complete(s.Context(), request)
}

func (s *server) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func (s *server) last() string { return s.sent()[len(s.sent())-1] }

// answer takes headers as names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func message(fields string) http.HandlerFunc {
	return answer(200,
		`{"choices":[{"finish_reason":"stop","message":{"role":"assistant",`+fields+`}}],"usage":{"prompt_tokens":50,"completion_tokens":5}}`)
}

var fine = message(`"content":"Fine."`)

// request is a conversation in which each call of the replies has had an empty result.
func request(replies ...*pb.Reply) model.Request {
	entries := []*pb.Entry{{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: "Go."}}}}
	for _, reply := range replies {
		entries = append(entries, &pb.Entry{Body: &pb.Entry_Reply{Reply: reply}})
		for _, call := range reply.GetCalls() {
			entries = append(entries, &pb.Entry{Body: &pb.Entry_ToolResult{ToolResult: &pb.ToolResult{CallId: call.GetId()}}})
		}
	}
	return model.Request{
		Model:   "m",
		Entries: entries,
		Tools:   []model.Tool{{Name: "read_file", Parameters: json.RawMessage(`{"type":"object"}`)}},
	}
}

func (s *server) reply(earlier ...*pb.Reply) *pb.Reply {
	s.Helper()
	reply, err := s.complete(request(earlier...))
	require.NoError(s, err)
	return reply
}

func (s *server) failure() *model.Error {
	s.Helper()
	_, err := s.complete(request())
	var failure *model.Error
	require.ErrorAs(s, err, &failure)
	return failure
}

func TestNothingOptionalIsSentUnasked(t *testing.T) {
	s := serve(t, fine)
	s.reply()
	require.NotRegexp(t, "max_tokens|max_completion|temperature|response_format|reasoning", s.last())

	asked := request()
	asked.Temperature, asked.Effort = new(0.0), "high"
	_, err := s.client.Complete(t.Context(), asked)
	require.NoError(t, err)
	require.Contains(t, s.last(), `"temperature":0,`)
	require.Contains(t, s.last(), `"reasoning_effort":"high"`)
}

func TestTheOperatorsHeadersBodyAndQueryReachTheWire(t *testing.T) {
	s := serve(t, fine).with(func(e *model.Endpoint) {
		e.BaseURL += "/chat/completions/?api-version=2025-01-01"
		e.Headers, e.Body = http.Header{"X-Team": {"shop"}}, map[string]any{"provider": map[string]any{"sort": "price"}, "tools": nil}
	})
	s.reply()
	got := s.requests[0]
	require.Equal(t, "/v1/chat/completions?api-version=2025-01-01 shop sk-the-secret",
		fmt.Sprint(got.URL, " ", got.Header.Get("X-Team"), " ", got.Header.Get("Api-Key")))
	require.JSONEq(t, `{"model":"m","messages":[{"role":"user","content":"Go."}],"provider":{"sort":"price"},
		"stream":true,"stream_options":{"include_usage":true}}`, s.last())
}

func TestCostCountsCachedTokensAtTheirOwnPrice(t *testing.T) {
	listings, err := model.ReadPrices([]byte(`{"sample_spec":{"max_input_tokens":"a number"},
		"m":{"input_cost_per_token":2e-06,"output_cost_per_token":1e-05,"cache_read_input_token_cost":2e-07,"max_input_tokens":200000}}`))
	require.NoError(t, err)
	require.Len(t, listings, 1)
	require.EqualValues(t, 200_000, listings["m"].Window)
	usage := serve(t, answer(200, `{"choices":[{"message":{"content":"x"}}],
		"usage":{"prompt_tokens":1000000,"completion_tokens":1000,"total_tokens":1100000,
		"prompt_tokens_details":{"cached_tokens":500000}}}`)).reply().GetUsage()
	require.InDelta(t, 1+0.1+1, model.Cost(usage, listings["m"].Price), 1e-9, "reasoning that is only in the total is output")
	listings, err = model.ReadPrices([]byte(`{"m":{"input_cost_per_token":1,"output_cost_per_token":1,
		"input_cost_per_token_above_200k_tokens":2,"max_input_tokens":1000000}}`))
	require.NoError(t, err)
	require.EqualValues(t, 200_000, listings["m"].Window, "it ends where the price rises")
	_, err = model.ReadPrices([]byte(`["m"]`))
	require.ErrorContains(t, err, "input_cost_per_token")
}

func TestCacheWritesHaveTheirOwnPrice(t *testing.T) {
	listings, err := model.ReadPrices([]byte(`{
		"listed":{"input_cost_per_token":4e-06,"output_cost_per_token":0,"cache_read_input_token_cost":4e-07,
			"cache_creation_input_token_cost":8e-06},
		"unlisted":{"input_cost_per_token":4e-06,"output_cost_per_token":0,"cache_read_input_token_cost":4e-07}}`))
	require.NoError(t, err)
	for api, body := range map[string]string{
		model.Chat: `{"choices":[{"message":{"content":"x"}}],
			"usage":{"prompt_tokens":3000000,"prompt_tokens_details":{"cached_tokens":1000000,"cache_write_tokens":1000000}}}`,
		model.Responses: `{"output":[],
			"usage":{"input_tokens":3000000,"input_tokens_details":{"cached_tokens":1000000,"cache_write_tokens":1000000}}}`,
		model.Messages: `{"content":[],"stop_reason":"end_turn",
			"usage":{"input_tokens":1000000,"cache_read_input_tokens":1000000,"cache_creation_input_tokens":1000000}}`,
	} {
		usage := serve(t, answer(200, body)).on(api).reply().GetUsage()
		require.EqualValues(t, 3_000_000, usage.GetInputTokens(), api)
		require.InDelta(t, 4+0.4+8, model.Cost(usage, listings["listed"].Price), 1e-9, api)
		require.InDelta(t, 4+0.4+5, model.Cost(usage, listings["unlisted"].Price), 1e-9, api)
	}
}

func TestAKeyThatIsRotatedDuringACallIsReadAgain(t *testing.T) {
	var key atomic.Value
	key.Store("the-old-key")
	rotate := func(w http.ResponseWriter, r *http.Request) {
		key.Store("the-new-key")
		answer(401, "")(w, r)
	}
	s := serve(t, rotate, fine, answer(401, "the-new-key is revoked"))
	s.with(func(e *model.Endpoint) { e.KeyFile = func() string { return key.Load().(string) } }).reply()
	require.Equal(t, "Bearer the-new-key", s.requests[1].Header.Get("Authorization"))
	require.ErrorContains(t, s.failure(), "[the key] is revoked (check --model-key-file)")
}

func TestAKeyFollowsNoRedirectToAnotherHost(t *testing.T) {
	elsewhere := serve(t, scripted(modeltest.Reply{Content: "Here."}))
	s := serve(t, answer(307, "", "Location", elsewhere.endpoint.BaseURL+"/messages")).on(model.Messages)
	require.Equal(t, "Here.", s.reply().GetText())
	require.Equal(t, "sk-the-secret", s.requests[0].Header.Get("X-Api-Key"))
	require.Empty(t, elsewhere.requests[0].Header.Get("X-Api-Key"))
}
