package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

func TestAModelIsChosenFromThoseThatAreServed(t *testing.T) {
	for _, c := range []struct{ api, list, want, refusal string }{
		{
			list: `{"id":"gpt-5","shutdown_date":"2026-12-11"},{"id":"whisper-1"},{"id":"gpt-5.5"},{"id":"gpt-6.1-sol","shutdown_date":null}`,
			want: "gpt-6.1-sol",
		},
		{list: `{"id":"gpt-6.2-sol","shutdown_date":"2020-01-01"},{"id":"gpt-5.5","shutdown_date":"2999-01-01"},{"id":"a"}`, want: "gpt-5.5"},
		{list: `{"id":"gpt-6.2-sol"},{"id":"gpt-5.6-sol"}`, want: "gpt-5.6-sol"}, // it has a price
		{list: `{"id":"a/b"},{"id":"anthropic/claude-opus-5.5"}`, want: "anthropic/claude-opus-5.5"},
		{list: `{"id":"/models/mine.gguf"}`, want: "/models/mine.gguf"},
		{
			list:    `{"id":"qwen"},{"id":"gpt-5","shutdown_date":"2026-12-11"},{"id":"gemma"}`,
			refusal: "--model, or with `model` in greenlight.yaml; the endpoint serves gemma, qwen",
		},
		{list: `{"id":"gpt-5","shutdown_date":"2026-12-11"}`, refusal: "lists no model that can be used"},
		{api: model.Messages, list: `{"id":"claude-haiku-5-5"},{"id":"claude-opus-5-5","lifecycle":"retired"},
			{"id":"claude-sonnet-5-5","lifecycle":"deprecated","retires_at":"2020-01-01T00:00:00Z"}`, want: "claude-sonnet-5-5"},
	} {
		s := serve(t, answer(200, `{"data":[`+c.list+`]}`, "Content-Type", "application/json")).on(c.api)
		served, err := s.client.Models(t.Context())
		require.NoError(t, err)
		require.Equal(t, "/v1/models", s.requests[0].URL.Path)
		name, err := model.Choose(served, map[string]model.Listing{"gpt-5.6-sol": {Price: &pb.Price{}}, "a": {Price: &pb.Price{}}})
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
		}
		require.Equal(t, c.want, name, c.list)
	}
}

func TestAListGivesItsShutdownDates(t *testing.T) {
	for api, entry := range map[string]string{
		model.Chat:     `"shutdown_date":"2999-04-01"`,
		model.Messages: `"retires_at":"2999-04-01T00:00:00Z"`,
	} {
		s := serve(t, answer(200, `{"data":[{"id":"m",`+entry+`}]}`, "Content-Type", "application/json")).on(api)
		served, err := s.client.Models(t.Context())
		require.NoError(t, err)
		require.Equal(t, "2999-04-01", served[0].GetShutdownTime().AsTime().Format(time.DateOnly))
		require.False(t, served[0].GetShutDown())
	}
}

func TestAWrongSettingIsNamedForItsOwnAPI(t *testing.T) {
	for status, want := range map[int]string{401: "(check ANTHROPIC_API_KEY)", 404: "ANTHROPIC_BASE_URL ends before /v1/messages"} {
		s := serve(t, answer(status, "")).on(model.Messages)
		require.ErrorContains(t, s.failure(), want)
		_, err := s.client.Models(t.Context())
		require.ErrorContains(t, err, want)
	}
}
