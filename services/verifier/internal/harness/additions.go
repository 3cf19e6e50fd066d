package harness

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// neutral matches comments, and lines that only close brackets.
	neutral = regexp.MustCompile(`(?m)^[ \t]*(/\*(?s:.*?)\*/|//.*|#([^\[!\n].*)?$|[)}\];]+[ \t\r]*$)`)
	// standalone matches the head of something that stands by itself: a test, a helper, a constant or a table's row.
	standalone = regexp.MustCompile(`(?m)\A\s*(@|#\[|(async |pub |export |public |private |static )*(def|func|fn|function|class` +
		`|void|mod|struct|const|let|var|type|test|it|describe|t\.Run)\b)` +
		`|\A\w+ = |\A\s*[{("'\[](?s:.*),\z`)
	declares = regexp.MustCompile(`(?m)\b(?:def|func|fn|function|class|const|let|var|type) +(\w+|[{\[][^=]*)|^(\w+) = `)
	// actsOnAll matches what a runner applies to the old tests too.
	actsOnAll = regexp.MustCompile(`autouse|pytestmark|@Before|\b(def|func) (set[uU]p\w*|init|TestMain)\(`)
	// unbound matches strings and attributes, whose words are no names in scope.
	unbound = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'|\.\w+`)
	word    = regexp.MustCompile(`\w+|\*`)

	isImport     = regexp.MustCompile(`^\s*(import\b|from \S+ import\b|use |(const|let|var) [^=]*= require\()`).MatchString
	importSource = regexp.MustCompile(`\bfrom +\S+|= require\(.*|\buse [\w:]*::`)
	importSyntax = regexp.MustCompile(`\b(import|const|let|var)\b|[,;(){}\n]`)
)

// onlyAdds reports whether a file has kept its tests as they were. So nothing may be slipped
// into a test or put on top of one, and no name that the old ones use may get a new meaning.
func onlyAdds(old, now string) bool {
	return old == "" || keeps(significantLines(old), significantLines(now))
}

// significantLines leaves out blank lines, comments, and lines that only close brackets.
func significantLines(text string) []string {
	text = strings.ReplaceAll(text, "\r", "")
	text = neutral.ReplaceAllString(text, "")
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
}

// namesIn lists the words of some source that may be names in scope.
func namesIn(source string) []string {
	return word.FindAllString(unbound.ReplaceAllString(source, " "), -1)
}

// keeps compares one level of indentation, and then the inside of each block that differs.
func keeps(old, now []string) bool {
	used := map[string]bool{}
	for _, name := range namesIn(strings.Join(old, "\n")) {
		used[name] = true
	}
	reuses := func(text string) bool {
		return slices.ContainsFunc(namesIn(text), func(name string) bool { return used[name] || name == "*" })
	}
	redeclares := func(match []string) bool { return reuses(match[1] + match[2]) }
	remaining, oldImports := takeImports(splitBlocks(old))
	blocks, imports := takeImports(splitBlocks(now))
	for _, b := range blocks {
		if len(remaining) > 0 && keepsBlock(remaining[0], b) {
			remaining = remaining[1:]
			continue
		}
		if !standalone.MatchString(b.head) || actsOnAll.MatchString(b.head) {
			return false
		}
		if slices.ContainsFunc(declares.FindAllStringSubmatch(b.head, -1), redeclares) {
			return false
		}
	}
	for item := range imports {
		words := strings.Fields(item.name)
		if !oldImports[item] && reuses(words[len(words)-1]) {
			return false
		}
		delete(oldImports, item)
	}
	return len(remaining)+len(oldImports) == 0
}

func keepsBlock(old, now block) bool {
	return now.head == old.head && (slices.Equal(now.body, old.body) || keeps(old.body, now.body))
}

// A block is a statement: its head is the lines at its own indentation, with any decorators, and its body is those further in.
type block struct {
	head string
	body []string
}

// An imported is one name of an import, such as "total" or "total as sum".
type imported struct{ source, name string }

// splitBlocks gives the statements of some lines.
func splitBlocks(lines []string) (blocks []block) {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	decorated, inString := false, false
	for _, line := range lines {
		text := strings.TrimSpace(line)
		last := len(blocks) - 1
		depth := indent(line) - indent(lines[0])
		switch {
		case depth > 0:
			blocks[last].body = append(blocks[last].body, line)
		case last >= 0 && (decorated || inString || depth == 0 && strings.ContainsAny(text[:1], ")]}")):
			blocks[last].head += "\n" + line
		default:
			blocks = append(blocks, block{head: line})
		}
		if depth <= 0 {
			decorated = text[0] == '@' || strings.HasPrefix(text, "#[") && strings.HasSuffix(text, "]")
		}
		delimiters := strings.Count(line, "`") + strings.Count(line, `"""`)
		if delimiters%2 == 1 {
			inString = !inString
		}
	}
	return blocks
}

// takeImports gives the statements that are no imports, and the names that the others bring in.
func takeImports(blocks []block) ([]block, map[imported]bool) {
	imports := map[imported]bool{}
	blocks = slices.DeleteFunc(blocks, func(b block) bool {
		if !isImport(b.head) {
			return false
		}
		text := b.head + "\n" + strings.Join(b.body, "\n")
		for _, name := range importSyntax.Split(importSource.ReplaceAllString(text, ""), -1) {
			name = strings.TrimSpace(name)
			if name != "" {
				imports[imported{importSource.FindString(text), name}] = true
			}
		}
		return true
	})
	return blocks, imports
}
