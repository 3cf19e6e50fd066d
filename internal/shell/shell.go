// Package shell reads and writes shell commands.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Parse reads a command as bash would.
func Parse(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command), "")
}

// Quote makes any text one word of a POSIX shell. Unlike syntax.Quote, it always
// uses single quotes, so it takes line breaks and control characters too.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Word is Quote for a command that people read: it quotes a text only if that is needed.
func Word(text string) string {
	quoted, err := syntax.Quote(text, syntax.LangPOSIX)
	if err != nil { // it has a character that the library would spell out, and that single quotes keep as it is
		return Quote(text)
	}
	return quoted
}
