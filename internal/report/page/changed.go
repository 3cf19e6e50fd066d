package page

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// pair matches removed lines with added ones, where as many follow them.
func pair(lines []*Line) map[*Line]*Line {
	partners := map[*Line]*Line{}
	for i := 0; i < len(lines); {
		take := func(class string) []*Line {
			start := i
			for i < len(lines) && lines[i].Class == class {
				i++
			}
			return lines[start:i]
		}
		removed := take("removed")
		added := take("added")
		switch {
		case len(removed)+len(added) == 0:
			i++
		case len(removed) == len(added):
			for n := range removed {
				partners[removed[n]], partners[added[n]] = added[n], removed[n]
			}
		}
	}
	return partners
}

// difference is the part of text, in whole words, between the start and the end that it shares with other.
// It is empty if they share nothing.
func difference(text, other string) (from, to int) {
	for from < min(len(text), len(other)) && text[from] == other[from] {
		from++
	}
	to = len(text)
	otherTo := len(other)
	for to > from && otherTo > from && text[to-1] == other[otherTo-1] {
		to--
		otherTo--
	}
	for splitsWord(text, from) {
		from--
	}
	for splitsWord(text, to) {
		to++
	}
	if strings.TrimSpace(text[:from]+text[to:]) == "" {
		return 0, 0
	}
	return from, to
}

// splitsWord reports whether an offset is inside a word, and so also whether it is inside a character.
func splitsWord(text string, at int) bool {
	inWord := func(b byte) bool { return b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) }
	return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at])
}

// markChanged cuts a line's pieces at two offsets, and marks those between them.
func markChanged(pieces []piece, from, to int) (marked []piece) {
	if from == to {
		return pieces
	}
	offset := 0
	for _, p := range pieces {
		start := min(max(from-offset, 0), len(p.Text))
		end := min(max(to-offset, 0), len(p.Text))
		marked = append(marked,
			piece{Text: p.Text[:start], Class: p.Class},
			piece{Text: p.Text[start:end], Class: p.Class, Changed: true},
			piece{Text: p.Text[end:], Class: p.Class})
		offset += len(p.Text)
	}
	return slices.DeleteFunc(marked, func(p piece) bool { return p.Text == "" })
}
