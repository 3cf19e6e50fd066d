// Package prose reads text as people save it, and makes any text fit to show to one.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Visible spells out what could move a cursor, reorder a line or hide in it.
// Newlines and tabs stay, and a carriage return before a newline is dropped.
func Visible(text string) string {
	var out strings.Builder
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for text != "" {
		plain := plainPrefix(text)
		if plain != "" {
			out.WriteString(plain)
			text = text[len(plain):]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		// Emoji and several scripts need the two joiners.
		hidden := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !strings.ContainsRune("\n\t\u200c\u200d", r)
		if hidden || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// plainPrefix is the printable ASCII that a text starts with, which is nearly all of a page or a patch.
func plainPrefix(text string) string {
	end := 0
	for end < len(text) && text[end] >= ' ' && text[end] <= '~' {
		end++
	}
	return text[:end]
}

// Line is Visible for text that must stay on one line.
func Line(text string) string { return Visible(strings.Join(strings.Fields(text), " ")) }

// Indented splits text into visible lines with a prefix, so that none can pass for a heading.
func Indented(prefix, text string) (lines []string) {
	for line := range strings.Lines(Visible(strings.TrimSpace(text))) {
		lines = append(lines, strings.TrimRight(prefix+line, " \n"))
	}
	return lines
}

// Count gives "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some names the first few of a list.
func Some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Decoded is text as an editor saved it, without its byte order mark, and in UTF-8 if that mark said UTF-16.
func Decoded(saved string) string {
	text, _, _ := transform.String(xunicode.BOMOverride(transform.Nop), saved)
	return text
}

// Quote fences text that is not ours so that it cannot end the fence, keeping
// the head and tail of what is over limit bytes.
func Quote(limit int, text string) string {
	text = strings.TrimRight(text, "\r\n")
	if len(text) > limit {
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:])
		text = strings.ToValidUTF8(text, "\uFFFD") // a cut may fall within a character
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "```"
	}
	return fence + "\n" + text + "\n" + fence
}
