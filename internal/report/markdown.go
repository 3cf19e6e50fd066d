package report

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/greenlight/greenlight/internal/prose"
)

// markdownWidth is the column at which text for a forge is wrapped.
const markdownWidth = 110

// section quotes lines under a heading, and leaves out their middle if they pass maxBytes.
func section(heading string, maxBytes int, lines []string) string {
	text := wrap(ansi.Wordwrap, strings.Join(lines, "\n"), markdownWidth)
	quoted := prose.Quote(maxBytes, defuse(text))
	return fmt.Sprintf("### %s\n\n%s\n\n", heading, strings.ToValidUTF8(quoted, ""))
}

// textSection is a section of what a person or a model wrote.
func textSection(heading string, maxBytes int, text string) string {
	return section(heading, maxBytes, prose.Indented("", text))
}

func fenceWrapped(lines []string) string {
	return fence("", wrap(ansi.Wordwrap, strings.Join(lines, "\n"), markdownWidth))
}

// fence is a block of code that holds all of the text.
func fence(language, text string) string {
	return strings.Replace(prose.Quote(len(text), text), "\n", language+"\n", 1) + "\n\n"
}

// wrap hides hyphens from a wrapper, which would break paths and flags at them.
func wrap(wrapper func(string, int, string) string, text string, width int) string {
	const nonBreakingHyphen = "\u2011"
	hidden := strings.ReplaceAll(text, "-", nonBreakingHyphen)
	wrapped := wrapper(hidden, width, "")
	return strings.ReplaceAll(wrapped, nonBreakingHyphen, "-")
}
