package loop

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	approve := command{verb: verbApprove, code: "plan-1a2b3c4d"}
	for comment, want := range map[string]command{
		"/greenlight Fix it":                                                   {text: "Fix it"},
		"\ufeff /Greenlight\u00a0Fix it\r\nand more\r\n":                       {text: "Fix it\nand more"},
		"/greenlight\nFix it":                                                  {text: "Fix it"},
		"Thanks!\n\n/greenlight approve plan-1a2b3c4d":                         approve,
		"> a quote\n/greenlight  Approve: `PLAN-1a2b3c4d`.":                    approve,
		"```\ncode\n```\n/greenlight approve plan-1a2b3c4d":                    approve,
		">>>\nquote\n>>>\n/greenlight approve plan-1a2b3c4d":                   approve,
		"/greenlight revise diff-1a2b3c4d Less\n> theirs\nOK":                  {verb: verbRevise, code: "diff-1a2b3c4d", text: "Less\nOK"},
		"/greenlight run reject empty names":                                   {verb: verbRun, text: "reject empty names"},
		"/greenlight Fix\n```\n> prompt\n```<!-- hidden":                       {text: "Fix\n```\n> prompt\n```"},
		"/greenlight verify\n\nThanks":                                         {verb: verbVerify, text: "Thanks", alone: true},
		"/greenlight aprove plan-1a2b3c4d":                                     {verb: verbHelp, text: "aprove plan-1a2b3c4d"},
		"/greenlight plan-1a2b3c4d":                                            {verb: verbHelp, text: "plan-1a2b3c4d"},
		"/greenlight Style `<blockquote>`\n```\n<!-- a\n```\n[//]: # (hidden)": {text: "Style `<blockquote>`\n```\n<!-- a\n```"},
		"/greenlight": {verb: verbHelp},
	} {
		got, isCommand := parse(comment)
		require.True(t, isCommand, comment)
		require.Equal(t, want, got, comment)
	}
}

func TestWhatIsQuotedOrHiddenIsNoCommand(t *testing.T) {
	for _, comment := range []string{
		"> /greenlight Fix",
		"Try /greenlight Fix",
		"`/greenlight Fix`",
		"/greenlights Fix",
		"    /greenlight Fix",
		"```\n/greenlight Fix",
		"````md\n```\n/greenlight Fix\n```\n````",
		"~~~\n```\n/greenlight Fix\n~~~",
		"<!--\n/greenlight Fix\n-->",
		"<blockquote>\n/greenlight Fix\n</blockquote>",
		">>>\n/greenlight Fix\n>>>",
	} {
		_, isCommand := parse(comment)
		require.False(t, isCommand, comment)
	}
}

func TestTheCursorStaysBehindWhatAListMayLack(t *testing.T) {
	written := time.Now().Add(-time.Hour).Truncate(time.Minute)
	comments := []forge.Comment{{Created: written}, {Created: time.Now().Add(24 * time.Hour)}}
	require.Equal(t, written.Add(-6*time.Minute), cursorAfter(comments, time.Second))
	require.Equal(t, written.Add(-15*time.Minute), cursorAfter(comments, 10*time.Minute))
	require.True(t, cursorAfter(nil, 0).Before(written))
}
