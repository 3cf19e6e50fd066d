package loop

import (
	"regexp"
	"strings"
)

type line struct {
	text   string
	isCode bool
}

func join(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(l.text + "\n")
	}
	return strings.TrimSpace(text.String())
}

// Patterns for what Markdown shows as code, for what it does not show, and for what HTML quotes.
const (
	shownCode = "^ {0,3}```[^`\\n]*$.*?(?:^ {0,3}```|\\z)|^ {0,3}~~~.*?(?:^ {0,3}~~~|\\z)|`[^`\\n]+`"
	hidden    = `<!--.*?(?:-->|\z)|^ {0,3}\[[^\]\n]+\]: *(?:#|<>)[^\n]*`
	htmlQuote = `<blockquote(?:.*</blockquote>|.*)`
)

// without drops what matches a pattern outside code.
func without(pattern, text string) string {
	return regexp.MustCompile(`(?ims)(`+shownCode+`)|`+pattern).ReplaceAllString(text, "$1")
}

// ownLines drops what a text hides or quotes, and marks the code in the rest.
func ownLines(text string) (lines []line) {
	text = without(hidden+"|"+htmlQuote, text)
	const longQuote = ">>>" // on GitLab it quotes all up to the next
	var fence string
	inQuote := false
	for raw := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		raw = strings.TrimRight(raw, "\r\n")
		trimmed := strings.TrimSpace(raw)
		switch {
		case fence == "" && trimmed == longQuote:
			inQuote = !inQuote
		case inQuote:
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			}
			lines = append(lines, line{text: raw, isCode: true})
		case strings.HasPrefix(trimmed, ">"):
		default:
			fence = fenceOpenedBy(trimmed)
			isIndented := strings.HasPrefix(raw, "    ") || strings.HasPrefix(raw, "\t")
			lines = append(lines, line{text: raw, isCode: fence != "" || isIndented})
		}
	}
	return lines
}

// fenceOpenedBy is the run of backticks or tildes with which a line begins a block of code, or "".
func fenceOpenedBy(line string) string {
	for _, mark := range []string{"`", "~"} {
		rest := strings.TrimLeft(line, mark)
		if len(line)-len(rest) >= 3 && !strings.Contains(rest, "`") {
			return line[:len(line)-len(rest)]
		}
	}
	return ""
}
