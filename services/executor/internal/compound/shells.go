package compound

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/greenlight/greenlight/internal/shell"
)

var commandFlag = regexp.MustCompile(`^-[a-z]*c$`)

// innerShell watches the command in `sh -c '…'`, if that is plain text in quotes.
func (w *watcher) innerShell(stmt *syntax.Stmt) {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 || !shells.has(program(stmt)) {
		return
	}
	flag := slices.IndexFunc(call.Args, func(word *syntax.Word) bool { return commandFlag.MatchString(word.Lit()) })
	if flag < 0 || flag == len(call.Args)-1 {
		return
	}
	word := call.Args[flag+1]
	mark, command := quotedText(w.source[word.Pos().Offset():word.End().Offset()])
	file, err := shell.Parse(command)
	if err != nil {
		return
	}
	inner := newWatcher(command, w.marker)
	inner.parts, inner.setting = w.parts, w.setting
	inner.list(file.Stmts, false)
	if len(inner.parts) == len(w.parts) {
		return
	}
	w.parts = inner.parts
	inner.insertions[0] = w.marker + inner.insertions[0]
	start := word.Pos().Offset() + 1
	for offset, text := range inner.insertions {
		w.insertions[start+offset] += mark + shell.Quote(text) + mark // leaves the word's quotes, and enters them again
	}
}

// quotedText gives the quotation mark round a word and the text inside, or nothing if the shell would alter that text.
func quotedText(word string) (mark, text string) {
	for mark, special := range map[string]string{`'`: `'`, `"`: "\"$`\\"} {
		rest, opens := strings.CutPrefix(word, mark)
		text, closes := strings.CutSuffix(rest, mark)
		if opens && closes && !strings.ContainsAny(text, special) {
			return mark, text
		}
	}
	return "", ""
}
