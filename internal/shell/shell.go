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
