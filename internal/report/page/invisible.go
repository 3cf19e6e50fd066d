package page

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// invisibles draw nothing, or move what is around them.
var invisibles = []*unicode.RangeTable{
	unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point,
}

// spellOutInvisible gives each invisible character a piece of its own, so that it cannot pass for an escape that was typed.
func (f *File) spellOutInvisible() {
	for _, l := range f.Lines {
		var pieces []piece
		var previous rune
		for i, p := range l.Pieces {
			start := 0
			for at, r := range p.Text {
				_, size := utf8.DecodeRuneInString(p.Text[at:])
				hidden := r == utf8.RuneError && size == 1 || isInvisible(r, previous)
				previous = r
				if !hidden {
					continue
				}
				spelled := piece{Text: strings.Trim(strconv.QuoteToASCII(p.Text[at:at+size]), `"`), Class: "invisible", Changed: p.Changed}
				endsLine := i == len(l.Pieces)-1 && at+size == len(p.Text)
				if r == '\r' && endsLine {
					spelled.Class = "return"
				} else {
					f.note("holds invisible characters, spelled out here")
				}
				pieces = appendText(pieces, p, p.Text[start:at])
				pieces = append(pieces, spelled)
				start = at + size
			}
			pieces = appendText(pieces, p, p.Text[start:])
		}
		l.Pieces = pieces
	}
}

// appendText adds a piece that looks like another, unless the text is empty.
func appendText(pieces []piece, like piece, text string) []piece {
	if text == "" {
		return pieces
	}
	like.Text = text
	return append(pieces, like)
}

// isInvisible spares a joiner or a selector where an emoji or a script needs it: singly, and after a character that is not ASCII.
func isInvisible(r, previous rune) bool {
	const nonJoiner, joiner, asText, asEmoji = '\u200c', '\u200d', '\ufe0e', '\ufe0f'
	if r == '\t' || r >= ' ' && r <= '~' {
		return false
	}
	if r == nonJoiner || r == joiner || r == asText || r == asEmoji {
		afterVisible := previous > unicode.MaxASCII && !unicode.In(previous, invisibles...)
		joinsEmoji := r == joiner && previous == asEmoji
		return !afterVisible && !joinsEmoji
	}
	return unicode.In(r, invisibles...)
}
