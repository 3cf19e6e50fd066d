package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A doc is a docstring or a documentation comment. Where a Python definition has none, it is the empty place for one.
type doc struct {
	// owner names what it documents.
	owner      string
	start, end int
}

// A docStyle is how a language writes documentation, and the examples in it that a runner checks.
type docStyle struct {
	docs    func(source string) []doc
	example *regexp.Regexp
}

var (
	doctest = regexp.MustCompile(`(?m)^[ \t]*(?:r?"""|r?''')?>>>.*\n?(?:[ \t]*\S.*\n?)*`)
	fenced  = regexp.MustCompile("(?s)```.*?```|~~~.*?~~~")

	pythonDocs = docStyle{docstrings, doctest}
	rustDocs   = docStyle{docComments, fenced}
)

// altersExamples reports whether a text had examples, and now has others. Their indentation does not count.
func altersExamples(example *regexp.Regexp, old, now string) bool {
	words := func(text string) []string { return strings.Fields(strings.Join(example.FindAllString(text, -1), " ")) }
	before := words(old)
	return len(before) > 0 && !slices.Equal(before, words(now))
}

// restore gives the new source with the old documentation, wherever its examples were altered or removed.
func (s docStyle) restore(old, now string) string {
	before := map[string]string{}
	for _, d := range s.docs(old) {
		before[d.owner] = old[d.start:d.end]
	}
	var restored strings.Builder
	copied := 0
	for _, d := range s.docs(now) {
		text := before[d.owner]
		if !altersExamples(s.example, text, now[d.start:d.end]) {
			continue
		}
		if d.start == d.end {
			text += separator(now[:d.start])
		}
		restored.WriteString(now[copied:d.start] + text)
		copied = d.end
	}
	return restored.String() + now[copied:]
}

// separator is what goes between a docstring that is put in after some source, and the statement that follows.
func separator(before string) string {
	indent := before[strings.LastIndex(before, "\n")+1:]
	if strings.TrimSpace(indent) != "" {
		return "; "
	}
	return "\n" + indent
}

// owners makes names unique, by numbering those that come again.
type owners map[string]int

func (o owners) next(name string) string {
	o[name]++
	return fmt.Sprint(name, " ", o[name])
}

var (
	definition = regexp.MustCompile(`(?m)^([ \t]*)(?:async +)?(def|class) +(\w+)`)
	docstring  = regexp.MustCompile(`\A\x{FEFF}?(?:\s|#.*)*([rRuU]?(?s:""".*?"""|'''.*?''')|)`)
)

// docstrings finds that of the module, and of each class and function.
func docstrings(source string) []doc {
	at := func(owner string, body int) doc {
		span := docstring.FindStringSubmatchIndex(source[body:])
		return doc{owner: owner, start: body + span[2], end: body + span[3]}
	}
	docs := []doc{at("", 0)}
	names, class := owners{}, ""
	for _, match := range definition.FindAllStringSubmatchIndex(source, -1) {
		if match[4] < docs[len(docs)-1].end { // it is only quoted
			continue
		}
		name := source[match[6]:match[7]]
		if match[2] == match[3] {
			class = name
		}
		docs = append(docs, at(names.next(class+"."+name), bodyOf(source, match[1])))
	}
	return docs
}

// bodyOf finds the end of the header that goes on at an offset: its first colon outside brackets.
func bodyOf(source string, offset int) int {
	depth := 0
	for i := offset; i < len(source); i++ {
		switch source[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case ':':
			if depth <= 0 {
				return i + 1
			}
		}
	}
	return len(source)
}

var (
	docComment = regexp.MustCompile(`(?m)((?:^[ \t]*//!.*\n)+)|((?:^[ \t]*///.*\n)+)(?:[ \t]*#\[.*\n)*([^/\n]*)`)
	rustItem   = regexp.MustCompile(`\b(?:fn|struct|enum|trait|mod|type|static|macro_rules!) +\w+`)
)

// docComments finds those of a Rust file. One that is gone needs no place, as Cargo names the test that it held.
func docComments(source string) (docs []doc) {
	names := owners{}
	for _, match := range docComment.FindAllStringSubmatchIndex(source, -1) {
		if match[2] >= 0 {
			docs = append(docs, doc{owner: names.next("//!"), start: match[2], end: match[3]})
			continue
		}
		item := rustItem.FindString(source[match[6]:match[7]])
		docs = append(docs, doc{owner: names.next(item), start: match[4], end: match[5]})
	}
	return docs
}
