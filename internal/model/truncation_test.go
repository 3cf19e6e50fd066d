package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

func counted(size uint32, tokens uint64) *pb.Reply {
	return &pb.Reply{RequestSize: size, Usage: &pb.Usage{InputTokens: tokens}}
}

// turn is a reply and a result of so much text.
func turn(reply *pb.Reply, result string) []*pb.Entry {
	return []*pb.Entry{{Body: &pb.Entry_Reply{Reply: reply}}, {Body: &pb.Entry_ToolResult{ToolResult: &pb.ToolResult{Text: result}}}}
}

var code = strings.Repeat("total += price * count\n", 350) // 8,050 bytes

func TestSilentTruncationIsToldFromDenseText(t *testing.T) {
	for counts, want := range map[[2]uint32]bool{{36_000, 4096}: true, {36_000, 2047}: true, {16_000, 4096}: false, {36_000, 5000}: false} {
		require.Equal(t, want, model.Truncated(counted(counts[0], uint64(counts[1])), nil), counts)
	}
}

func TestACountThatGrowsTooLittleIsNoticed(t *testing.T) {
	history := turn(counted(24_000, 6000), code)
	for tokens, want := range map[uint64]bool{5500: true, 6000: true, 6900: true, 7600: false, 8000: false, 9000: false} {
		require.Equal(t, want, model.Truncated(counted(32_050, tokens), history), tokens)
	}
	compacted := append(turn(counted(24_000, 6000), code), &pb.Entry{Body: &pb.Entry_Compaction{Compaction: &pb.Compaction{}}})
	require.False(t, model.Truncated(counted(20_000, 5000), compacted))
	rules := turn(counted(24_000, 6000), strings.Repeat(strings.Repeat("=", 79)+"\n", 100))
	require.False(t, model.Truncated(counted(32_000, 6200), rules), "lines of one character are few tokens")
}

func TestReasoningThatTheServerDoesNotCountIsNoTruncation(t *testing.T) {
	s := serve(t, message(`"content":"x","reasoning_content":"`+strings.Repeat("think ", 10_000)+`"`))
	first := s.reply()
	require.Less(t, s.reply(first).GetRequestSize(), first.GetRequestSize()+100)

	before := counted(24_000, 7000)
	before.Extra = first.GetExtra()
	told := append(turn(before, code), &pb.Entry{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: "Go on."}}})
	require.False(t, model.Truncated(counted(32_100, 7100), told), "a template drops reasoning at the user's next message")
}

func TestOllamaIsAskedForItsWindow(t *testing.T) {
	s := serve(t, fine)
	s.loaded = answer(503, "")
	require.Zero(t, s.reply().GetWindow())
	s.loaded = answer(200, `{"models":[{"name":"other:7b","context_length":32768},{"name":"m:latest","context_length":8192}]}`)
	require.EqualValues(t, 8192, s.reply().GetWindow())

	history := turn(counted(28_000, 7000), code)
	next := counted(36_050, 8000) // the task has gone, and the count has still grown
	next.Window = 8192
	require.True(t, model.OverWindow(next, history))
	next.Window = 16_384
	require.False(t, model.OverWindow(next, history))
}

func TestArgumentsThatAreNotSentBackAreNotMissed(t *testing.T) {
	cut := counted(24_000, 6000)
	cut.Calls = []*pb.ToolCall{{Arguments: `{"content":"` + strings.Repeat("total += price ", 600)}}
	require.False(t, model.Truncated(counted(24_200, 6050), turn(cut, "Error")))
}
