package report

import (
	"strings"

	"github.com/greenlight/greenlight/internal/prose"
)

// verbatim keeps a path or a command on one line. Unlike prose.Line, it leaves its spaces as they are.
func verbatim(text string) string { return strings.ReplaceAll(prose.Visible(text), "\n", `\n`) }

func paths(all []string) string { return verbatim(strings.Join(all, ", ")) }
