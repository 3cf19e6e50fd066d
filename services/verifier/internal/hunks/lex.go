package hunks

import (
	"path"
	"regexp"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// A class is what a byte of a file is part of.
type class byte

const (
	inCode class = iota
	inComment
	inString
	// inDocstring is a Python string that begins a line. It is a comment if it is a statement of its own.
	inDocstring
)

// directive matches the comments that change what a Go program does.
var directive = regexp.MustCompile(`^//(go:(build|embed|linkname|debug)|export) `)

// classify gives the class of each byte. Without a lexer, or where that loses its place, all is code.
func classify(name, text string, lang *language) []class {
	classes := make([]class, len(text))
	lexer := lexerFor(name, lang)
	if lexer == nil {
		return classes
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text+"\n")
	if err != nil {
		return classes
	}
	offset := 0
	inRawString := false // in which Go's lexer reads a template
	for token := tokens(); token != chroma.EOF && offset < len(text); token = tokens() {
		end := min(offset+len(token.Value), len(text))
		if !strings.HasPrefix(token.Value, text[offset:end]) {
			break
		}
		found := classOf(token, lang)
		if inRawString {
			found = inString
		}
		if lang == python && found == inString && isDocstring(text, classes, offset) {
			found = inDocstring
		}
		if lang == golang && token.Value == "`" {
			inRawString = !inRawString
		}
		for ; offset < end; offset++ {
			classes[offset] = found
		}
	}
	return classes
}

var tripleQuote = regexp.MustCompile(`^[rRuU]?("""|''')`)

// isDocstring reports whether the piece of a string at an offset begins a docstring or goes on with one. Python's lexer does not tell.
func isDocstring(text string, classes []class, offset int) bool {
	if offset > 0 && classes[offset-1] >= inString {
		return classes[offset-1] == inDocstring
	}
	before := strings.TrimRight(text[:offset], " \t")
	beginsLine := before == "" || strings.HasSuffix(before, "\n")
	continuesLine := strings.HasSuffix(strings.TrimRight(before, "\r\n"), `\`)
	return beginsLine && !continuesLine && tripleQuote.MatchString(text[offset:])
}

func lexerFor(name string, lang *language) chroma.Lexer {
	switch {
	case lang == nil:
		return lexers.Match(path.Base(name))
	case lang == javascript && strings.HasSuffix(name, "x"): // only this one knows JSX
		return lexers.Get("typescript")
	}
	return lexers.Get(lang.lexer)
}

func classOf(token chroma.Token, lang *language) class {
	switch {
	case token.Type == chroma.LiteralStringDoc && lang == rust:
		return inComment
	case token.Type.InSubCategory(chroma.LiteralString):
		return inString
	case token.Type == chroma.CommentPreproc && lang == golang && !directive.MatchString(token.Value):
		return inComment
	case token.Type.InSubCategory(chroma.CommentPreproc), token.Type == chroma.CommentHashbang:
		return inCode
	case token.Type.InCategory(chroma.Comment):
		return inComment
	}
	return inCode
}

// mask gives text of the same length, with spaces for its comments and a quotation mark for each byte of its strings.
// It also changes the class of a docstring that is a statement of its own to that of a comment.
func mask(text string, classes []class) string {
	masked := []byte(text)
	depth := 0
	for i, found := range classes {
		switch {
		case text[i] == '\n':
		case found == inComment, found == inDocstring && depth == 0:
			classes[i] = inComment
			masked[i] = ' '
		case found != inCode:
			masked[i] = '"'
		default:
			depth = max(0, depth+nesting(text[i:i+1]))
		}
		if text[i] == '\n' && found == inDocstring && depth == 0 {
			classes[i] = inComment
		}
	}
	return string(masked)
}

// nesting is how many more brackets a text opens than it closes.
func nesting(masked string) (depth int) {
	for _, r := range masked {
		switch r {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
	}
	return depth
}
