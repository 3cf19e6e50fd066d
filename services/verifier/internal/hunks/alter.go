package hunks

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

const (
	// maxAlterations is how many a hunk gets.
	maxAlterations = 8
	// maxShown is how many bytes of a line an alteration shows, and maxAltered the longest line that gets any.
	maxShown   = 200
	maxAltered = 2000
)

// An edit puts text in the place of part of a line's bare text.
type edit struct {
	start, end int
	text       string
}

// An alterer finds one kind of edit in a line.
type alterer func(lang *language, l *line) []edit

// alterers are in the order in which their edits are tried. The first say the most about a missing test.
var alterers = []alterer{swapOperators, skipBranch, changeConstants, dropResult, dropStatement, changeStrings}

// alterations gives faults for a group's added lines: first one for each line, and then more.
func (g group) alterations(lang *language) (mutants []*workerv1.Mutant) {
	type candidate struct {
		*line
		edit
		// round is its place among its line's edits, and kind that of its alterer.
		round, kind int
	}
	if lang == nil {
		return nil
	}
	added := g.added()
	// Any test that passes through a new branch's condition fails if that is turned round, even if none takes the branch.
	insertion := len(g.removed()) == 0 && len(added) > 0 && added[0].function != nil && added[0].signature == nil
	var candidates []candidate
	for _, l := range added {
		if l.role == roleType || l.role == roleImport || len(l.bare) > maxAltered {
			continue
		}
		usable := alterers
		if insertion && branch.MatchString(l.bare) {
			usable = []alterer{skipBranch}
		}
		round := 0
		for kind, find := range usable {
			for _, e := range find(lang, l) {
				candidates = append(candidates, candidate{l, e, round, kind})
				round++
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.round-b.round, a.kind-b.kind) })
	for _, c := range candidates[:min(len(candidates), maxAlterations)] {
		mutants = append(mutants, mutantOf(c.line, c.edit))
	}
	return mutants
}

func mutantOf(l *line, e edit) *workerv1.Mutant {
	offset := l.start + l.indent
	altered := l.text[:e.start] + e.text + l.text[e.end:]
	return &workerv1.Mutant{
		Splices:  []*workerv1.Splice{{Start: uint32(offset + e.start), End: uint32(offset + e.end), Text: []byte(e.text)}},
		Line:     uint32(l.number),
		Original: excerpt(l.text, e.start),
		Altered:  excerpt(altered, e.start),
	}
}

// excerpt cuts a long line to the part around an offset.
func excerpt(text string, at int) string {
	if len(text) > maxShown {
		text = text[max(0, at-maxShown/2):]
		text = text[:min(len(text), maxShown)]
	}
	return strings.ToValidUTF8(text, "")
}

var (
	operator  = regexp.MustCompile(`[-+*/%=!<>&|^]+|\b(is not|not in|is|and|or|not|min|max)\b`)
	opposites = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
		"&&": "||", "||": "&&", "+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "<<": ">>", ">>": "<<",
		"+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "|=": "&=", "++": "--", "--": "++", "min": "max", "max": "min",
	}
	pythonOpposites = map[string]string{
		"is not": "is", "is": "is not", "not in": "in", "and": "or", "or": "and", "not": "", "//": "*", "**": "*",
	}
	operand = regexp.MustCompile(`[\w)]$`)
)

func swapOperators(lang *language, l *line) (edits []edit) {
	if declares(l) && l.function != nil {
		return nil
	}
	for _, at := range operator.FindAllStringIndex(l.bare, -1) {
		before, found, after := l.bare[:at[0]], l.bare[at[0]:at[1]], l.bare[at[1]:]
		opposite, known := opposites[found]
		if !known && lang == python {
			opposite, known = pythonOpposites[found]
		}
		if known && canSwap(lang, before, found, after) {
			edits = append(edits, edit{at[0], at[1], opposite})
		}
	}
	return edits
}

// canSwap tells an operator from the signs of pointers, generics and unpacking, and from the joining of strings.
func canSwap(lang *language, before, found, after string) bool {
	spaced := strings.HasSuffix(before, " ") && (after == "" || after[0] == ' ')
	tight := operand.MatchString(before) && after != "" && after[0] != ' '
	joins := strings.HasSuffix(strings.TrimSpace(before), `"`) || strings.HasPrefix(strings.TrimSpace(after), `"`)
	switch found {
	case "min", "max":
		return strings.HasPrefix(after, "(")
	case "<", ">", "<<", ">>":
		return spaced || tight && lang == python
	case "+", "+=", "%":
		return (spaced || tight) && !joins
	case "-", "*", "/", "**", "//":
		return spaced || tight
	case "||":
		return lang != rust || operand.MatchString(strings.TrimSpace(before)) || before == "" // it may begin a closure
	}
	return true
}

var branch = regexp.MustCompile(`^(\} *)?(else +if|elif|if)\b *`)

// skipBranch makes a condition false. Go and Rust keep it, as they refuse or warn of a variable that is not used.
func skipBranch(lang *language, l *line) []edit {
	start := len(branch.FindString(l.bare))
	if start == 0 {
		return nil
	}
	rest := l.bare[start:]
	switch lang {
	case python:
		if end := strings.LastIndex(rest, ":"); end > 0 && nesting(rest[:end]) == 0 {
			return []edit{{start, start + end, lang.never}}
		}
	case golang, rust:
		end := strings.LastIndex(rest, " {")
		from := strings.LastIndex(rest[:max(0, end)], "; ") + 1
		if end > 0 && !strings.HasPrefix(rest, "let ") {
			condition := strings.TrimSpace(l.text[start+from : start+end])
			return []edit{{start + end - len(condition), start + end, lang.never + " && (" + condition + ")"}}
		}
	default:
		for end := 1; end < len(rest); end++ {
			if rest[end] == ')' && nesting(rest[:end+1]) == 0 {
				return []edit{{start + 1, start + end, lang.never}}
			}
		}
	}
	return nil
}

var (
	constant = regexp.MustCompile(`\b(true|false|True|False|0x[0-9a-fA-F]+|\d[\d_]*)`)
	negated  = map[string]string{"true": "false", "false": "true", "True": "False", "False": "True"}
)

func changeConstants(_ *language, l *line) (edits []edit) {
	for _, at := range constant.FindAllStringIndex(l.bare, -1) {
		before, found, after := l.bare[:at[0]], l.bare[at[0]:at[1]], l.bare[at[1]:]
		number, err := strconv.ParseInt(found, 0, 64)
		isFraction := strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "..")
		switch {
		case negated[found] != "" && !identifier.MatchString(after[:min(1, len(after))]):
			edits = append(edits, edit{at[0], at[1], negated[found]})
		case err == nil && !isFraction:
			edits = append(edits, edit{at[0], at[1], strconv.FormatInt(number+1, 10)})
		}
	}
	return edits
}

var (
	stringRun = regexp.MustCompile(`"{2,}`)
	// plainString matches the start of a string that is no character, and no regular expression of JavaScript's.
	plainString = regexp.MustCompile("^[a-zA-Z]{0,2}#*(\"\"\"|'''|[\"'`])")
)

func changeStrings(lang *language, l *line) (edits []edit) {
	for _, at := range stringRun.FindAllStringIndex(l.bare, -1) {
		opening := plainString.FindString(l.text[at[0]:at[1]])
		isCharacter := strings.HasSuffix(opening, "'") && lang != python && lang != javascript
		beforeInterpolation := strings.Count(l.bare[:at[0]], `"`) == 0 || !operand.MatchString(l.bare[:at[0]])
		switch {
		case l.continued && at[0] == 0:
			edits = append(edits, edit{0, 0, "XX"})
		case opening != "" && !isCharacter && beforeInterpolation:
			edits = append(edits, edit{at[0] + len(opening), at[0] + len(opening), "XX"})
		}
	}
	return edits
}

var (
	result   = regexp.MustCompile(`\breturn +([^;]*[^;} ])`)
	rustTail = regexp.MustCompile(`^([\w&*!(][^;=]*[\w)\]?])$`)
	goResult = regexp.MustCompile(`\) \(?([^()]+?)\)? \{`)
	goZeros  = map[string]string{"string": `""`, "bool": "false", "int": "0", "int64": "0", "float64": "0", "error": "nil"}
)

// dropResult makes a function return nothing of what it has worked out.
func dropResult(lang *language, l *line) []edit {
	at := result.FindStringSubmatchIndex(l.bare)
	if at == nil && lang == rust && l.role == roleLogic {
		at = rustTail.FindStringSubmatchIndex(l.bare)
	}
	if at == nil || l.function == nil || nesting(l.bare[at[2]:at[3]]) != 0 {
		return nil
	}
	signature := l.function.signature.bare
	nothing := lang.nothing
	switch {
	case lang == golang:
		nothing = zeroResults(signature)
	case lang == java && strings.Contains(" "+signature, " boolean "+l.function.defines):
		nothing = "!(" + l.text[at[2]:at[3]] + ")"
	case lang == java && javaNumber.MatchString(signature):
		nothing = "0"
	}
	if nothing == "" || nothing == l.text[at[2]:at[3]] {
		return nil
	}
	return []edit{{at[2], at[3], nothing}}
}

var javaNumber = regexp.MustCompile(`^[^(]*\b(int|long|double|float|short|byte|char) +\w+ *\(`)

// zeroResults gives the zero values of a Go function's results, if its first line names their types.
func zeroResults(signature string) string {
	match := goResult.FindStringSubmatch(signature)
	if match == nil {
		return ""
	}
	var zeros []string
	for field := range strings.SplitSeq(match[1], ", ") {
		kind := field[strings.LastIndex(field, " ")+1:]
		zero := cmp.Or(goZeros[kind], "*new("+kind+")")
		if strings.HasPrefix(kind, "*") || strings.HasPrefix(kind, "[]") || strings.HasPrefix(kind, "map[") {
			zero = "nil"
		}
		zeros = append(zeros, zero)
	}
	return strings.Join(zeros, ", ")
}

// effect matches a statement that is there for what it does: a call, an assignment to something that exists, a throw or a jump.
var effect = regexp.MustCompile(`^((await|defer|go|raise|throw|throw new|del) +)?` +
	`[\w.:!*$\[\]"]+(\(.*\)\??| [-+|]?= .*[^,{(\[]|\+\+|--);?$` +
	`|^(break|continue|return|raise( \w+)?);?$`)

func dropStatement(lang *language, l *line) []edit {
	needsSemicolon := lang == rust || lang == java
	isWhole := nesting(l.bare) == 0 && (!needsSemicolon || strings.HasSuffix(l.bare, ";")) && (lang != python || l.depth == 0)
	switch {
	case l.role != roleLogic || l.function == nil || !isWhole || !effect.MatchString(l.bare):
		return nil
	case lang == python:
		return []edit{{0, len(l.bare), "pass"}}
	}
	return []edit{{0, len(l.bare), ""}}
}
