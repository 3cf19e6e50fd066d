package edit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/executor/internal/edit"
)

func TestReplace(t *testing.T) {
	for name, c := range map[string]struct{ content, old, new, want string }{
		"CRLF":                 {"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n"},
		"new line in CRLF":     {"a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"},
		"mixed endings":        {"a\nb\r\nc\n", "c", "d", "a\nb\r\nd\n"},
		"Latin-1":              {"n=1\n# \xfcber\n", "1", "2", "n=2\n# \xfcber\n"},
		"Latin-1 in the match": {"n=1\n# \xfcber\n", "n=1\n# \uFFFDber", "n=2\n# \uFFFDber", "n=2\n# \xfcber\n"},
		"Latin-1 on the line": {"n=1 # \xfcber gr\xf6\xdfe\r\nx\r\n", "1 # \uFFFDber gr\uFFFDe\nx", "2 # gr\uFFFDe \uFFFDber\nx",
			"n=2 # gr\xf6\xdfe \xfcber\r\nx\r\n"},
		"Latin-1, reindented": {"\tn=1 # \xfc\n", "  n=1 # \uFFFD", "  n=2 # \uFFFDber", "\tn=2 # \xfcber\n"},
		"U+FFFD in UTF-8":     {"a\n", "a", "\uFFFD", "\uFFFD\n"},
		"byte order mark":     {"\uFEFFa\nb\n", "  a", "x", "\uFEFFx\nb\n"},
		"no final newline":    {"a\nb", "b\n", "c\n", "a\nc"},
		"spaces for tabs": {"if a {\n\tb()\n}\n", "if a {\n    b()\n}", "if a {\n    if c {\n        b()\n    }\n}",
			"if a {\n\tif c {\n\t\tb()\n\t}\n}\n"},
		"lost indentation": {"def f():\n    a\n    b\n", "a\nb", "a\nx\nb", "def f():\n    a\n    x\n    b\n"},
		"trailing spaces":  {"a  \nb\n", "a\nb", "a\nc", "a  \nc\n"},
		"deletion":         {"a\nb\nc\n", "b\n", "", "a\nc\n"},
	} {
		got, _, err := edit.Replace(c.content, c.old, c.new)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestAMissSaysWhy(t *testing.T) {
	const content = "total = 0\nfor line in lines:\n    total += line.price\ntotal = 0\n"
	for old, want := range map[string]string{
		"total = 0": "more than once, on lines 1 and 4", " ": "old is empty", "zzz": "read it again",
		"for line in lines:\n    total += line.cost": `Line 3 is "total += line.price", where old has "total += line.cost"`,
	} {
		_, _, err := edit.Replace(content, old, "x")
		assert.ErrorContains(t, err, want)
	}
}

func TestARewriteKeepsTheFilesHabits(t *testing.T) {
	for _, c := range []struct{ old, content, want string }{
		{"\uFEFFa\r\nb\r\n", "x\ny\n", "\uFEFFx\r\ny\r\n"},
		{"a\nb\n", "x\ny\n", "x\ny\n"},
		{"a=\xe4\nb=\xf6\nc=f\xfcr 1\n", "b=\uFFFD\na=\uFFFD\nc=f\uFFFDr 2\n", "b=\xf6\na=\xe4\nc=f\xfcr 2\n"},
	} {
		got, err := edit.Conform(c.old, c.content)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestUnreadableBytesAreNotGuessed(t *testing.T) {
	const content = "a=\xe4 \xf6\n"
	_, err := edit.Conform(content, "b=\uFFFD\n")
	require.ErrorContains(t, err, "not UTF-8")
	_, _, err = edit.Replace(content, "a=\uFFFD \uFFFD", "b=\uFFFD")
	require.ErrorContains(t, err, "not UTF-8")
}
