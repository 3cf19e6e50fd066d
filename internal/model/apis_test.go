package model_test

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// These tests hold every API to the same behaviour.

var apis = []string{model.Chat, model.Responses, model.Messages}

func onEachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range apis {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

func scripted(reply modeltest.Reply) http.HandlerFunc {
	return modeltest.Func(func(modeltest.Request) modeltest.Reply { return reply }).ServeHTTP
}

func reading(thinking string) modeltest.Reply {
	reply := modeltest.Use("read_file", "path", "ä.txt")
	reply.Content, reply.Thinking = "Let me look.", thinking
	return reply
}

func requireReading(t *testing.T, reply *pb.Reply) {
	t.Helper()
	require.Equal(t, "Let me look.", reply.GetText())
	require.Len(t, reply.GetCalls(), 1)
	require.JSONEq(t, `{"path":"ä.txt"}`, reply.GetCalls()[0].GetArguments())
	require.False(t, reply.GetCutOff() || reply.GetUsage().GetEstimated())
}

type pieces chan string

func (p pieces) Write(data []byte) (int, error) {
	p <- string(data)
	return len(data), nil
}

func (pieces) Close() error { return nil }

func TestTextIsShownBeforeTheReplyEnds(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		shown, seen := make(pieces, 10), ""
		reply := reading("Hm.")
		reply.Midway = func() bool {
			seen = <-shown + <-shown
			return true
		}
		asked := request()
		asked.Output = func() io.WriteCloser { return shown }
		s := serve(t, scripted(reply)).on(api)
		got, err := s.complete(asked)
		require.NoError(t, err)
		requireReading(t, got)
		require.Equal(t, "Let me look.", seen)
		require.Empty(t, shown)
	})
}

func TestAStreamThatEndsEarlyIsNeverActedOn(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		early := reading("")
		early.Midway = func() bool { return false }
		s := serve(t, scripted(early), scripted(reading(""))).on(api).patient()
		requireReading(t, s.reply())
		require.Len(t, s.lost, 1)
	})
}

func TestAReplyThatRanOutOfRoomIsMarked(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		cut := reading("")
		cut.CutOff = true
		s := serve(t, scripted(cut)).on(api)
		first := s.reply()
		require.True(t, first.GetCutOff())
		s.reply(first)
	})
}

var streamField = regexp.MustCompile(`"stream":true|,"stream_options":\{[^}]*\}`)

func TestAServerThatRefusesOrIgnoresStreamingWorks(t *testing.T) {
	refusing := func(status int, words string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if streamField.Match(body) && status != 0 {
				http.Error(w, words, status)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(streamField.ReplaceAllFunc(body, func(field []byte) []byte {
				return map[bool][]byte{true: []byte(`"stream":false`)}[field[0] == '"']
			})))
			scripted(reading(""))(w, r)
		}
	}
	onEachAPI(t, func(t *testing.T, api string) {
		for _, server := range []http.HandlerFunc{
			refusing(0, ""),
			refusing(400, `{"error":{"message":"Your organization must be verified to stream this model.","param":"stream"}}`),
			refusing(500, `{"error":{"message":"Cannot use tools with stream"}}`),
			refusing(501, `Streaming is not implemented`),
		} {
			s := serve(t, server).on(api)
			requireReading(t, s.reply())
			before := len(s.sent())
			requireReading(t, s.reply())
			require.Len(t, s.sent(), before+1, "it is remembered")
		}
	})
}

func TestTheOperatorCanTurnStreamingOff(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		s := serve(t, scripted(reading(""))).with(func(e *model.Endpoint) { e.API, e.Body = api, map[string]any{"stream": false} })
		requireReading(t, s.reply())
		require.NotRegexp(t, streamField, s.last())
	})
}

func TestOnlyTheStaleReasoningOfOneConversationIsDropped(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		thoughts := []string{"thought-a", "thought-b", "thought-c", "thought-d", "thought-e", "thought-f"}
		s := serve(t, modeltest.Func(func(modeltest.Request) modeltest.Reply {
			defer func() { thoughts = thoughts[1:] }()
			return reading(thoughts[0])
		}).ServeHTTP).on(api)
		a := s.reply()
		b := s.reply(a)
		require.Contains(t, s.last(), "thought-a")

		c := s.reply(b) // as after a compaction
		require.NotContains(t, s.last(), "thought-b")
		before := len(s.sent())
		s.on(api).reply(b, c) // another worker
		require.Len(t, s.sent(), before+1)
		require.Contains(t, s.last(), "thought-c")
		require.NotContains(t, s.last(), "thought-b")

		s.reply(b)
		s.reply(a, b)
		require.Regexp(t, "thought-a.*thought-b", s.last(), "another conversation keeps its own")
	})
}

func TestAConversationGoesOnThroughAnyOtherAPI(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		s := serve(t, scripted(reading("Hm.")))
		first := s.on(api).reply()
		first.Calls[0].Id = "functions.read_file:0"
		for _, other := range apis {
			before := len(s.sent())
			requireReading(t, s.on(other).reply(first))
			require.Len(t, s.sent(), before+1)
			require.Equal(t, other == api, strings.Contains(s.last(), "Hm."))
		}
	})
}

func TestANeutralConversationHasNoReasoningAndPlainIds(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		s := serve(t, scripted(reading("Hm."))).on(api)
		asked := request(s.reply())
		model.Neutralize(asked.Entries)
		_, err := s.complete(asked)
		require.NoError(t, err)
		require.Len(t, s.sent(), 2)
		require.NotContains(t, s.last(), "Hm.")
		require.Regexp(t, `^[A-Za-z0-9]{9}$`, asked.Entries[2].GetToolResult().GetCallId())
	})
}

func TestEachAPIIsAskedToCache(t *testing.T) {
	for api, want := range map[string]string{
		model.Chat: `"prompt_cache_key":"k"`, model.Responses: `"prompt_cache_key":"k"`, model.Messages: `"cache_control":{"type":"ephemeral"}`,
	} {
		s := serve(t, scripted(reading(""))).on(api)
		asked := request(s.reply(), s.reply(), s.reply())
		asked.CacheKey = "k"
		for i, entry := range asked.Entries { // the scripted ids repeat
			if reply := entry.GetReply(); reply != nil {
				reply.Calls[0].Id = strings.Repeat("x", i)
				asked.Entries[i+1].GetToolResult().CallId = reply.GetCalls()[0].GetId()
			}
		}
		_, err := s.complete(asked)
		require.NoError(t, err)
		require.Contains(t, s.last(), want)
	}
}
