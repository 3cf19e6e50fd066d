package page

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxText is how many bytes of one text a page shows.
const maxText = 12 << 10

// Title is the start of a text's first line.
func Title(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	short := fmt.Sprintf("%.120s", line)
	if len(short) < len(line) {
		return short + "…"
	}
	return strings.TrimSpace(line)
}

// clip keeps the start and the end of a long text.
func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	start := head(text, maxText/2)
	end := text[len(head(text, len(text)-maxText/2)):]
	omitted := uint64(len(text) - len(start) - len(end))
	return fmt.Sprintf("%s\n[… %s bytes left out …]\n%s", start, number(omitted), end)
}

// head is at most n bytes of text, and does not split a character.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	least := max(0, n-utf8.UTFMax+1)
	for n > least && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
