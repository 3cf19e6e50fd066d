package agent

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A definition is a function, a type, a test or a section of a document. They are found by how lines begin, with no parser,
// so a range may hold more than the definition. That costs a model a few lines, where too few would cost it a call.
type definition struct {
	name string
	// heading is the line that declares it.
	heading string
	// depth is how many others it lies within.
	depth int
	// first and last count from 1, and take in the comments and decorators above it.
	first, last int
}

const (
	modifiers = `(?:(?:export|default|declare|pub(?:\([a-z]+\))?|async|public|private|protected|internal|static|abstract|` +
		`final|sealed|open|override|data|unsafe|const|extern|typedef) +)*`
	keywords = `(?:def|class|func|fun|fn|function\*?|type|struct|enum|union|trait|impl|interface|record|module|mod|namespace|object)`
)

// declarations each capture a name, from a line without its indentation.
var declarations = []*regexp.Regexp{
	regexp.MustCompile(`^` + modifiers + keywords + `(?:<[^>]*>)? +(?:\([^)]*\) *)?(?:self\.)?([\w$]+)(?: *[(<\[{:=;].*| .*[{=:]| \S+)?$`),
	regexp.MustCompile(`^(?:export +)?(?:const +|let +|var +|[\w$.]+\.)([\w$]+) *= *(?:async +)?(?:function\b|(?:\(.*\)|\w+).*=> *[{(]$)`),
	regexp.MustCompile("^(?:describe|context|it|test)(?:\\.\\w+)?[( ]['\"`]([^'\"`]+)"),
	// Methods and functions with no keyword, as in Java, JavaScript and C.
	regexp.MustCompile(`^(?:[\w$:<>,.?*&\[\]]+ +)*[*&#]?(?:\w+::)?([\w$]+) ?\([^;'"]*\)(?:: [^;]+|[\w ,.]*) ?\{$`),
}

var (
	statement = regexp.MustCompile(`^(?:if|else|for|foreach|while|switch|catch|return|match|with|new|go|defer|using|try|synchronized)\b`)
	preamble  = regexp.MustCompile(`^\s*(?:@|//|#|/?\*)`)
	section   = regexp.MustCompile(`^(#{1,6}) +(.+)`)
)

var codeEndings = strings.Fields(`.go .py .pyi .js .jsx .mjs .cjs .ts .tsx .mts .rs .java .kt .scala .cs .swift .rb .php .ex .exs
	.c .h .cc .cpp .hpp .sh .lua .dart`)

func isCode(name string) bool { return slices.Contains(codeEndings, path.Ext(name)) }

// maxDeclaration keeps the patterns from minified code.
const maxDeclaration = 300

// declared gives the name that a line of code declares, if any, and its indentation.
func declared(line string) (name string, level int) {
	code := strings.TrimSpace(line)
	if code == "" || len(code) > maxDeclaration || statement.MatchString(code) {
		return "", 0
	}
	for _, pattern := range declarations {
		if match := pattern.FindStringSubmatch(code); match != nil {
			return match[1], len(line) - len(strings.TrimLeft(line, " \t"))
		}
	}
	return "", 0
}

// sections returns what gives the titles and levels of a Markdown file, if it is called with each line in turn.
func sections() func(line string) (title string, level int) {
	fenced := false
	return func(line string) (string, int) {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		match := section.FindStringSubmatch(line)
		if match == nil || fenced {
			return "", 0
		}
		return strings.TrimSpace(match[2]), len(match[1])
	}
}

// definitions finds those of a file, in order. Each ends before the next one that is not nested in it.
func definitions(file string, lines []string) (found []definition) {
	find := declared
	if path.Ext(file) == ".md" {
		find = sections()
	} else if !isCode(file) {
		return nil
	}
	type unfinished struct{ index, level int }
	var open []unfinished
	previous := 0
	for i, line := range lines {
		name, level := find(line)
		if name == "" {
			continue
		}
		first := i + 1
		for first-1 > previous && preamble.MatchString(lines[first-2]) {
			first--
		}
		previous = i + 1
		for len(open) > 0 && open[len(open)-1].level >= level {
			found[open[len(open)-1].index].last = lastFilled(lines[:first-1])
			open = open[:len(open)-1]
		}
		heading := strings.TrimRight(strings.TrimSpace(line), " {:")
		found = append(found, definition{name: name, heading: heading, depth: len(open), first: first, last: lastFilled(lines)})
		open = append(open, unfinished{len(found) - 1, level})
	}
	return found
}

// lastFilled is the number of the last line that is not blank.
func lastFilled(lines []string) int {
	n := len(lines)
	for n > 1 && strings.TrimSpace(lines[n-1]) == "" {
		n--
	}
	return n
}

// named picks the definitions of a name, which may follow that of its class or its receiver, as in Cart.Add.
func named(all []definition, symbol string) (found []definition) {
	owner, name := "", symbol
	if at := strings.LastIndexAny(symbol, ".:#"); at >= 0 {
		owner, name = strings.TrimRight(symbol[:at], ":"), symbol[at+1:]
	}
	var owned []definition
	var outer []string
	for _, d := range all {
		outer = append(outer[:d.depth], d.heading)
		if d.name != name && d.name != symbol {
			continue
		}
		found = append(found, d)
		if slices.ContainsFunc(outer, func(heading string) bool { return hasWord(heading, owner) }) {
			owned = append(owned, d)
		}
	}
	if len(owned) > 0 {
		return owned
	}
	return found
}

var identifier = regexp.MustCompile(`[\w$]+`)

func hasWord(text, word string) bool {
	return strings.Contains(text, word) && slices.Contains(identifier.FindAllString(text, -1), word)
}

const maxOutlined = 200

// outlineOf lists definitions by name and lines, as deeply nested as fits.
func outlineOf(all []definition) string {
	for len(all) > maxOutlined {
		deepest := slices.MaxFunc(all, func(a, b definition) int { return cmp.Compare(a.depth, b.depth) }).depth
		if deepest == 0 {
			break
		}
		all = slices.DeleteFunc(slices.Clone(all), func(d definition) bool { return d.depth == deepest })
	}
	var lines []string
	for _, d := range all[:min(len(all), maxOutlined)] {
		lines = append(lines, fmt.Sprintf("%s%.60s %d-%d", strings.Repeat(" ", d.depth), d.name, d.first, d.last))
	}
	if len(all) > maxOutlined {
		lines = append(lines, fmt.Sprintf("[%d more; use search.]", len(all)-maxOutlined))
	}
	return strings.Join(lines, "\n")
}
