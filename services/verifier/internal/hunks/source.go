package hunks

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A source is one version of a file, as its lines that can do something.
type source struct {
	text string
	lang *language
	// code and imports leave out blank lines, comments, tests and what is gone at run time.
	code, imports []*line
}

// A line is one that holds more than space and comments.
type line struct {
	// number counts from 1. start and end are offsets in the file, and take in the line's ending.
	number, start, end int
	// bare is the masked line without the space around it, and indent is where that begins.
	bare   string
	indent int
	// text is the same bytes as they are in the file.
	text string
	// depth is how many brackets are open before it, and continued is set if it begins within a string.
	depth     int
	continued bool
	// words are the same for lines that differ only in their layout.
	words []string

	role role
	// function is the first line of the outermost function that it is in, or nil. The line of a decorator counts as that.
	function *line
	// defines is the name of the function that begins here, and signature the line that names it.
	defines   string
	signature *line
}

// A role is what a line does for its program.
type role int

const (
	roleLogic role = iota
	roleImport
	roleType
	// roleSignature names a function or its parameters.
	roleSignature
	roleNone
)

func parse(name, text string) *source {
	s := &source{text: text, lang: languageOf(name)}
	lines := splitLines(text, classify(name, text, s.lang))
	if s.lang != nil {
		s.assignRoles(lines)
		s.findFunctions(lines)
	}
	var indents []int
	for _, l := range lines {
		l.words = s.wordsOf(l)
		switch {
		case s.lang == nil && path.Ext(name) != ".json": // its layout may matter
			l.words = []string{text[l.start:l.start+l.indent] + l.text}
		case s.lang == python && l.depth == 0 && !l.continued:
			indents = slices.DeleteFunc(indents, func(indent int) bool { return indent >= l.indent })
			indents = append(indents, l.indent)
			l.words = slices.Insert(l.words, 0, strings.Repeat("→", len(indents)))
		}
		switch l.role {
		case roleNone:
		case roleImport:
			s.imports = append(s.imports, l)
		default:
			s.code = append(s.code, l)
		}
	}
	return s
}

func splitLines(text string, classes []class) (lines []*line) {
	var number, offset, depth int
	for masked := range strings.Lines(mask(text, classes)) {
		number++
		l := &line{number: number, start: offset, end: offset + len(masked), bare: strings.TrimSpace(masked), depth: depth}
		l.continued = offset > 0 && classes[offset-1] >= inString
		l.indent = strings.Index(masked, l.bare)
		l.text = text[offset+l.indent:][:len(l.bare)]
		if l.bare != "" || l.continued {
			lines = append(lines, l)
		}
		offset = l.end
		depth = max(0, depth+nesting(masked))
	}
	return lines
}

// statement gives the lines of the statement that begins with the first of some lines, and of any block that it opens.
func statement(lines []*line) []*line {
	first := lines[0]
	for i, l := range lines[1:] {
		opensBlock := l.bare == "{" || l.bare == "where"
		if l.depth <= first.depth && l.indent <= first.indent && !l.continued && !opensBlock {
			return lines[:i+1]
		}
	}
	return lines
}

func isDecorator(l *line) bool {
	return strings.HasPrefix(l.bare, "@") || strings.HasPrefix(l.bare, "#[")
}

// decorators counts the lines of those with which some lines begin.
func decorators(lines []*line) (n int) {
	for n < len(lines) && isDecorator(lines[n]) && nesting(lines[n].bare) >= 0 && !strings.HasSuffix(lines[n].bare, "{") {
		n += len(statement(lines[n:]))
	}
	return n
}

func (s *source) assignRoles(lines []*line) {
	for len(lines) > 0 {
		first := lines[0]
		found := roleLogic
		size := 1
		switch {
		case first.continued:
		case matches(s.lang.tests, first.bare):
			found = roleNone
			size = testSize(lines)
		case matches(s.lang.inert, first.bare):
			found, size = roleNone, len(statement(lines))
		case first.indent == 0 && matches(s.lang.imports, first.bare):
			found, size = roleImport, len(statement(lines))
		case matches(s.lang.types, first.bare):
			found, size = roleType, len(statement(lines))
		}
		for _, l := range lines[:size] {
			if !actsAnyway(l, found) {
				l.role = found
			}
		}
		lines = lines[size:]
	}
}

// testSize counts the lines of a test that is inside the code. Rust's begin with an attribute.
func testSize(lines []*line) int {
	attributes := 0
	for attributes < len(lines)-1 && isDecorator(lines[attributes]) && strings.HasSuffix(lines[attributes].bare, "]") {
		attributes++
	}
	return attributes + len(statement(lines[attributes:]))
}

var (
	blankImport = regexp.MustCompile(`^(import )?_ "`)
	// tagged matches a Go field with a tag, a Rust attribute that a macro reads, and a variant with a value.
	tagged = regexp.MustCompile(`^\w+ +[^"]+"+$|^#\[\w+\(.*"|^#\[(serde|default|arg|clap)\b|^\w+ = \d`)
)

// actsAnyway reports whether a line of an import or a type does something at run time.
func actsAnyway(l *line, within role) bool {
	return within == roleImport && blankImport.MatchString(l.bare) || within == roleType && tagged.MatchString(l.bare)
}

func (s *source) findFunctions(lines []*line) {
	for len(lines) > 0 {
		head := min(decorators(lines), len(lines)-1)
		signature := lines[head]
		name, begins := s.lang.functionAt(signature.bare)
		if !begins || signature.continued {
			lines = lines[1:]
			continue
		}
		body := statement(lines[head:])
		whole := lines[:head+len(body)]
		first := whole[max(0, slices.IndexFunc(whole, func(l *line) bool { return l.role != roleNone }))]
		first.defines, first.signature = name, signature
		for _, l := range whole {
			l.function = first
		}
		for _, l := range body {
			if l.role == roleLogic {
				l.role = roleSignature
			}
			if l.depth+nesting(l.bare) <= signature.depth || strings.HasSuffix(l.bare, "{") {
				break
			}
		}
		lines = lines[len(whole):]
	}
}

var (
	word = regexp.MustCompile(`"+|[\pL\pN_$]+|\S`)
	// annotation matches the type of a parameter or a result, in a signature of Python or TypeScript.
	annotation = regexp.MustCompile(`(: *[\w"]|-> *[\w"])([\w".| ]|\[([^\[\]]|\[[^\[\]]*\])*\]|<[^()=]*>)*`)
)

func (s *source) wordsOf(l *line) (words []string) {
	bare := l.bare
	loose := s.lang == python || s.lang == javascript
	endsSignature := strings.HasSuffix(bare, ":") || strings.HasSuffix(bare, ",") || strings.HasSuffix(bare, "{")
	// A decorator may read the types, and in braces a colon is no annotation.
	if loose && l.role == roleSignature && endsSignature && !isDecorator(l.function) && !strings.Contains(bare[:len(bare)-1], "{") {
		bare = annotation.ReplaceAllStringFunc(bare, func(found string) string { return strings.Repeat(" ", len(found)) })
	}
	if s.lang == javascript {
		bare = strings.TrimSuffix(bare, ";")
	}
	for _, at := range word.FindAllStringIndex(bare, -1) {
		found := l.text[at[0]:at[1]]
		if loose && bare[at[0]] == '"' && len(found) > 1 && found[0] == '\'' && found[len(found)-1] == '\'' {
			found = `"` + found[1:len(found)-1] + `"`
		}
		words = append(words, found)
	}
	return words
}

// flatten joins the words of some lines, without the comma that a formatter adds when it puts a bracket on the next line.
func flatten(lines []*line) (words []string) {
	for _, l := range lines {
		closes := strings.IndexAny(l.bare, ")]}") == 0
		if closes && len(words) > 0 && words[len(words)-1] == "," {
			words = words[:len(words)-1]
		}
		words = append(words, l.words...)
	}
	return words
}
