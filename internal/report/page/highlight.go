package page

import (
	"path"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// Colour is a convenience, and a repository chooses the text. Past these limits, text is shown plain.
const (
	// maxTokens keeps the markup of one line of minified code in bounds.
	maxTokens = 200
	// maxHighlightTime is for a whole diff, as a lexer's patterns can backtrack.
	maxHighlightTime = 3 * time.Second
)

// A piece is a part of a line that looks one way.
type piece struct {
	// Class is "comment", "string", "number", "keyword", "invisible" or none.
	Text, Class string
	// Changed marks what differs from the line that this one replaces, or that replaces it.
	Changed bool
}

// highlight cuts each line of the files into pieces.
func highlight(files []*File) {
	deadline := time.Now().Add(maxHighlightTime)
	known := lexerCache{}
	for _, f := range files {
		lexer := known.match(f.Name)
		partners := pair(f.Lines)
		for _, l := range f.Lines {
			l.Pieces = []piece{{Text: l.text}}
			if l.IsCode() && lexer != nil {
				l.Pieces = colour(lexer, l.text, deadline)
			}
			if partner := partners[l]; partner != nil {
				from, to := difference(l.text, partner.text)
				l.Pieces = markChanged(l.Pieces, from, to)
			}
		}
	}
}

// A lexerCache spares a search of every lexer's patterns for each file, which takes longer than colouring it.
type lexerCache map[string]chroma.Lexer

func (c lexerCache) match(name string) chroma.Lexer {
	key := path.Ext(name)
	if key == "" || key == ".txt" { // as Makefile and CMakeLists.txt, these go by their whole name
		key = path.Base(name)
	}
	lexer, found := c[key]
	if !found {
		lexer = lexers.Match(name)
		c[key] = lexer
	}
	return lexer
}

// colour lexes one line on its own. A hunk can start inside a string or a comment, and a lexer that
// went on from there would show the code after it as one. The pieces always add up to the line.
func colour(lexer chroma.Lexer, text string, deadline time.Time) (pieces []piece) {
	add := func(text, class string) {
		last := len(pieces) - 1
		if last >= 0 && pieces[last].Class == class {
			pieces[last].Text += text
		} else if text != "" {
			pieces = append(pieces, piece{Text: text, Class: class})
		}
	}
	for _, token := range tokenise(lexer, text, deadline) {
		value := strings.TrimSuffix(token.Value, "\n")
		rest, found := strings.CutPrefix(text, value)
		if !found { // a lexer replaces bytes that are not UTF-8
			break
		}
		add(value, classOf(token.Type))
		text = rest
	}
	add(text, "")
	return pieces
}

// tokenise gives a line's tokens, as far as the limits allow and the lexer works.
func tokenise(lexer chroma.Lexer, text string, deadline time.Time) (tokens []chroma.Token) {
	defer func() { _ = recover() }() // an iterator reports an error by panicking
	if time.Now().After(deadline) {
		return nil
	}
	next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text+"\n")
	if err != nil {
		return nil
	}
	for token := range next.Stdlib() {
		tokens = append(tokens, token)
		if len(tokens) == maxTokens || time.Now().After(deadline) {
			break
		}
	}
	return tokens
}

// classOf chooses among the few classes that the style sheet colours, in its light theme and its dark one.
func classOf(token chroma.TokenType) string {
	switch {
	case token.InCategory(chroma.Keyword), token.InSubCategory(chroma.CommentPreproc), token == chroma.OperatorWord, token == chroma.NameTag:
		return "keyword"
	case token.InCategory(chroma.Comment):
		return "comment"
	case token.InSubCategory(chroma.LiteralString):
		return "string"
	case token.InSubCategory(chroma.LiteralNumber):
		return "number"
	default:
		return ""
	}
}
