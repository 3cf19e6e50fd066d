package edit

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// unreadable is what the model sees for a run of bytes that are not UTF-8. In a regexp it matches such a byte too.
const unreadable = "\uFFFD"

var errUnreadable = errors.New("the file is not UTF-8, and it is unclear which of its bytes " + unreadable +
	" stands for; use edit_file on text that has none, or a command such as sed")

var errMixed = errors.New("the file is in another encoding than UTF-8, such as Latin-1 or Shift JIS, and the new characters outside ASCII" +
	" would be written in UTF-8; write them as escapes, or use a command such as iconv")

// checkUnmixed refuses a result that has gained characters in UTF-8 while it keeps those of another encoding.
// A stray byte in a file that is otherwise UTF-8 does not count.
func checkUnmixed(content, result string) error {
	characters, stray := countNonASCII(content)
	charactersNow, strayNow := countNonASCII(result)
	if stray > characters && strayNow > 0 && charactersNow > characters {
		return errMixed
	}
	return nil
}

// countNonASCII counts the characters in UTF-8, and the bytes that are part of none.
func countNonASCII(text string) (characters, stray int) {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if size > 1 {
			characters++
		} else if r == utf8.RuneError {
			stray++
		}
		text = text[size:]
	}
	return characters, stray
}

// asStored gives a quotation the bytes that it has in content, if they are beyond doubt.
func asStored(content, quoted string) string {
	if !strings.Contains(quoted, unreadable) || utf8.ValidString(content) {
		return quoted
	}
	expression := strings.ReplaceAll(regexp.QuoteMeta(quoted), unreadable, unreadable+"+")
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return quoted
	}
	found := pattern.FindAllString(content, 2)
	if len(found) > 0 && found[0] == found[len(found)-1] {
		return found[0]
	}
	return quoted
}

// contexts tell one unreadable run from another: its line, its word, or being the only kind.
var contexts = []*regexp.Regexp{regexp.MustCompile(`[^\r\n]+`), regexp.MustCompile(`[\pL\x{FFFD}]+`), regexp.MustCompile(`\x{FFFD}+`)}

// restore puts the unreadable bytes of replaced, a part of content, back into the text that takes its place.
func restore(content, replaced, text string) (string, error) {
	if !strings.Contains(text, unreadable) || utf8.ValidString(content) {
		return text, nil
	}
	for _, context := range contexts {
		stored := map[string]string{}
		for _, part := range context.FindAllString(replaced, -1) {
			seen := strings.ToValidUTF8(part, unreadable)
			other, known := stored[seen]
			if known && other != part {
				part = seen // in doubt, so left to the next
			}
			stored[seen] = part
		}
		text = context.ReplaceAllStringFunc(text, func(seen string) string { return cmp.Or(stored[seen], seen) })
	}
	if strings.Count(text, unreadable) > strings.Count(replaced, unreadable) {
		return "", errUnreadable
	}
	return text, nil
}
