package ui

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/greenlight/greenlight/internal/prose"
)

// The keys that edit a draft, as a terminal's own line editor has them.
const (
	keyBackspace = '\b'
	keyDelete    = 0x7f
	keyEraseLine = 'U' - '@'
	keyEraseWord = 'W' - '@'
)

// specialKey matches what arrows and function keys send. They do nothing here.
var specialKey = regexp.MustCompile(`\x1b(\[[0-9;]*[@-~]|O.)`)

// A Draft is a line that is being typed.
type Draft struct{ text []byte }

// Type takes in keys that came together. If they end with Enter, it gives the text and starts anew.
// An Enter that more keys follow is part of a paste.
func (d *Draft) Type(keys []byte) (entered string) {
	keys = specialKey.ReplaceAll(keys, nil)
	for _, key := range keys {
		switch {
		case key == keyBackspace || key == keyDelete:
			_, size := utf8.DecodeLastRune(d.text)
			d.text = d.text[:len(d.text)-size]
		case key == keyEraseLine:
			d.text = nil
		case key == keyEraseWord:
			d.text = bytes.TrimRightFunc(d.text, unicode.IsSpace)
			d.text = bytes.TrimRightFunc(d.text, func(r rune) bool { return !unicode.IsSpace(r) })
		case key >= ' ' || key == '\n' || key == '\t':
			d.text = append(d.text, key)
		}
	}
	if bytes.HasSuffix(keys, []byte("\n")) {
		return d.Take()
	}
	return ""
}

// Take gives the text so far, and starts anew.
func (d *Draft) Take() string {
	text := strings.TrimSpace(string(d.text))
	d.text = nil
	return text
}

// line shows the end of the draft, as much as fits in a width.
func (d *Draft) line(width int) string {
	const mark = "› "
	if len(d.text) == 0 {
		return Faint(mark + "type a line to tell the model something")
	}
	text := prose.Visible(strings.NewReplacer("\n", "⏎", "\t", " ").Replace(string(d.text)))
	room := width - ansi.StringWidth(mark)
	if over := ansi.StringWidth(text) - room; over > 0 {
		text = ansi.TruncateLeft(text, over+2, "…") // one column for the dots, and one for a wide character at the cut
	}
	return Cyan(mark) + text
}
