package project

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/syntax"

	"github.com/greenlight/greenlight/internal/shell"
)

// readMapping returns the keys and values of the one document, in turn.
func readMapping(content string) (pairs []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(content))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return pairs, nil
		}
		if err != nil {
			return nil, explainSyntax(err, content)
		}
		top := document.Content[0]
		if top.Kind == yaml.MappingNode {
			pairs = append(pairs, top.Content...)
		} else if top.Tag != "!!null" {
			return nil, lineErrorf(top, "expected lines such as `image: python:3.13`, with a space after the colon")
		}
	}
}

// specialStart finds a value that begins with a character to which YAML gives a meaning.
var specialStart = regexp.MustCompile("^\\s*(?:- +|[\\w-]+: +\\[?)([*&!@`%])")

func explainSyntax(err error, content string) error {
	said := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(said, "UTF-8") {
		return errors.New("it is not UTF-8; save it in that encoding")
	}
	if strings.Contains("\n"+content, "\n\t") {
		return fmt.Errorf("%s; indent with spaces, not tabs", said)
	}
	for i, line := range strings.Split(content, "\n") {
		if match := specialStart.FindStringSubmatch(line); match != nil {
			return fmt.Errorf("%s; line %d has a value that begins with %s: if that is text, put it in quotes", said, i+1, match[1])
		}
	}
	return errors.New(said)
}

// A typedText is a file as it was typed. It shows where YAML has read a value otherwise than its author will have meant.
type typedText []string

var lineBreak = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]") // as the parser counts them

func newTypedText(content string) typedText { return lineBreak.Split(content, -1) }

// from is the rest of the line on which a node begins.
func (t typedText) from(node *yaml.Node) string {
	if node.Line < 1 || node.Line > len(t) {
		return ""
	}
	line := []rune(t[node.Line-1])
	return string(line[min(max(node.Column-1, 0), len(line)):])
}

// check looks at every value of the file.
func (t typedText) check(pairs []*yaml.Node) error {
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		if err := t.checkValue(value); err != nil {
			return err
		}
		if !slices.Contains([]string{"check", "checks", "setup"}, key.Value) {
			continue
		}
		for _, command := range items(value) {
			if err := t.checkCommand(command); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	// tagged matches a value that begins with a tag, other than the one that asks for text.
	tagged = regexp.MustCompile(`^(&\S+\s+)?!`)
	asText = regexp.MustCompile(`^(&\S+\s+)?!!str\s`)
	// hashValue matches what follows a key whose value begins with a number sign.
	hashValue = regexp.MustCompile(`^\s*#[^\s#]`)
)

func (t typedText) checkValue(node *yaml.Node) error {
	typed := t.from(node)
	if tagged.MatchString(typed) && !asText.MatchString(typed) {
		return lineErrorf(node, "YAML takes a ! at the start of a value for a tag, and drops it; put the whole value in quotes")
	}
	if node.Style&yaml.DoubleQuotedStyle != 0 && strings.ContainsFunc(node.Value, isEscapedByMistake) {
		return lineErrorf(node, `between double quotes YAML reads a backslash as an escape, as in \b; use single quotes, or double it`)
	}
	if slices.ContainsFunc(t.continuation(node), isListItem) {
		return lineErrorf(node, "the item on the next line is indented further, so YAML joins it to this one; line up the dashes")
	}
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			isVariable := pair[0].Value == strings.ToUpper(pair[0].Value)
			if isVariable && pair[1].Tag == "!!null" && hashValue.MatchString(t.from(pair[1])) {
				return lineErrorf(pair[0], "YAML takes the value of %.60s for a comment; put it in quotes", pair[0].Value)
			}
		}
	}
	for _, child := range node.Content {
		if err := t.checkValue(child); err != nil {
			return err
		}
	}
	return nil
}

func isEscapedByMistake(r rune) bool {
	return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r\x1b", r)
}

func isListItem(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "- ") }

// continuation gives the later lines that YAML has joined to an unquoted value.
func (t typedText) continuation(node *yaml.Node) []string {
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return nil
	}
	rest, isStart := strings.CutPrefix(node.Value, strings.TrimSpace(t.from(node)))
	var lines []string
	for i := node.Line; isStart && strings.TrimSpace(rest) != "" && i < len(t); i++ {
		lines = append(lines, t[i])
		rest, isStart = strings.CutPrefix(strings.TrimSpace(rest), strings.TrimSpace(t[i]))
	}
	return lines
}

// folded gives the lines after a `>` that YAML joins: those as far in as the first. Any other is given as "".
func (t typedText) folded(node *yaml.Node) (lines []string) {
	if node.Style&yaml.FoldedStyle == 0 || node.Line >= len(t) {
		return nil
	}
	margin := indentOf(t[node.Line])
	for _, line := range t[node.Line:] {
		if strings.TrimSpace(line) != "" && indentOf(line) < margin {
			break
		}
		if indentOf(line) > margin {
			line = ""
		}
		lines = append(lines, line)
	}
	return lines
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// swallows matches a line that ends in a whole command which succeeds with any further arguments.
var swallows = regexp.MustCompile(`(^|[;&|])\s*(echo|printf|set|source|\.) +("[^"]*"|'[^']*'|[^;&|"'])+$`)

// isSwallowed reports whether joining lines makes a command of one the arguments of the one before, as of `echo Testing`.
func isSwallowed(lines []string) bool {
	for i, line := range lines[1:] {
		if swallows.MatchString(lines[i]) && strings.TrimSpace(line) != "" && !goesOn.MatchString(lines[i]+"\n"+line) {
			return true
		}
	}
	return false
}

// goesOn matches the joint of two lines that are plainly one command.
var goesOn = regexp.MustCompile(`([&|;({]|\b(do|then|else))\s*\n|\n\s*[-&|;)}<>]`)

func (t typedText) checkCommand(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return nil
	}
	if strings.HasPrefix(node.Value, "-") {
		return lineErrorf(node, "the command begins with a dash; type a space after a list's dash, and put `[ ... ]` in quotes")
	}
	previous := t.from(node)
	for _, line := range t.continuation(node) {
		startsOwnLine := strings.TrimSpace(t[node.Line-1]) == strings.TrimSpace(t.from(node))
		separate := startsOwnLine && indentOf(line) == node.Column-1 && !goesOn.MatchString(previous+"\n"+line)
		if separate || strings.HasSuffix(strings.TrimSpace(previous), `\`) {
			return lineErrorf(node, "YAML joins these lines into one; begin each command with `- `, or put | after the key")
		}
		previous = line
	}

	if isSwallowed(slices.Concat([]string{t.from(node)}, t.continuation(node), t.folded(node))) {
		return lineErrorf(node, "YAML joins these lines, so one command only gets the next as its arguments; put | in front of them")
	}

	script, err := shell.Parse(node.Value)
	if err != nil && node.Style == 0 && node.LineComment != "" {
		return lineErrorf(node, "YAML takes the rest of the line from # on for a comment; put the whole command in quotes")
	}
	if err != nil {
		return nil //nolint:nilerr // the shell will say what is wrong with it
	}
	if word := typographicWord(script); word != "" {
		return lineErrorf(node,
			"%.60q has a curly quote, a long dash or a no-break space, which the shell takes for a letter; type a plain one", word)
	}
	return nil
}

// typographic matches what a word processor puts in place of a command's quotes, dashes and spaces.
var typographic = regexp.MustCompile("(^|=)[\u2018\u201C\u201E]|^[\u2013\u2014]\\pL|[\u00A0\u2007\u202F]")

// typographicWord finds such a character outside quotes, in a command that does more than print it.
func typographicWord(script *syntax.File) string {
	for node := range syntax.Preorder(script) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 || call.Args[0].Lit() == "echo" {
			continue
		}
		for _, word := range call.Args {
			for _, part := range word.Parts {
				unquoted, isUnquoted := part.(*syntax.Lit)
				if isUnquoted && typographic.MatchString(unquoted.Value) {
					return unquoted.Value
				}
			}
		}
	}
	return ""
}

// pasted names what copying from a web page or a chat leaves in a file.
func pasted(content string) string {
	for i, line := range strings.Split(content, "\n") {
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			return fmt.Sprintf("; line %d is a Markdown fence: remove it and its partner", i+1)
		}
		if strings.ContainsAny(line, "\u00A0\u2007\u202F") {
			return fmt.Sprintf("; line %d has a no-break space: type a plain one", i+1)
		}
	}
	return ""
}
