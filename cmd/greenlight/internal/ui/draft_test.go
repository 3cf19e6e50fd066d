package ui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"
)

func TestADraftIsEditedAsATerminalWould(t *testing.T) {
	for keys, want := range map[string]string{
		"café\x7fe\n":           "cafe",
		"\x7f\x7fa\n":           "a",
		"wrong\x15right\n":      "right",
		"use spaces \x17tabs\n": "use tabs",
		"a\x1b[Db\x1bOP\a\n":    "ab",
		"one\n\ntwo\n":          "one\n\ntwo",
		"one\nhalf":             "",
	} {
		require.Equal(t, want, new(Draft).Type([]byte(keys)), "%q", keys)
	}
}

func TestADraftShowsItsEndOnOneLine(t *testing.T) {
	var draft Draft
	draft.Type([]byte(strings.Repeat("漢", 40) + "\n\u202eend"))
	line := draft.line(30)
	require.LessOrEqual(t, ansi.StringWidth(line), 30)
	require.True(t, strings.HasSuffix(line, `⏎\u202eend`), line)
}
