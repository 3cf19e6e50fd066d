package compound

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// testsForEmpty matches a test that silence satisfies, such as that of a formatter which could not read a file.
var testsForEmpty = regexp.MustCompile(`\s-[zn]\s|= *(""|'')`)

// substitutions watches the commands in a statement's own `$(…)` and `<(…)`, whose exit codes the shell drops.
func (w *watcher) substitutions(stmt *syntax.Stmt) {
	// A list that could not be made is an empty one, so whatever goes through it checks nothing.
	makesList := setting{captured: true}
	makesWord := setting{captured: true, mayBeExpected: true}

	for _, redirect := range stmt.Redirs {
		w.substitutionsIn(redirect.Word, makesWord, true)
	}
	switch command := stmt.Cmd.(type) {
	case *syntax.ForClause:
		w.substitutionsIn(command.Loop, makesList, true)
	case *syntax.DeclClause:
		w.substitutionsIn(command, makesWord, true)
	case *syntax.CallExpr, *syntax.TestClause:
		call, isCall := command.(*syntax.CallExpr)
		onlyAssigns := isCall && len(call.Args) == 0 // then it has the exit code of the substitution
		comparesOutput := !onlyAssigns && tests.has(program(stmt)) && !testsForEmpty.MatchString(w.text(stmt))
		if !comparesOutput {
			w.substitutionsIn(command, makesWord, !onlyAssigns)
		}
	}
}

// substitutionsIn watches those below a node. lost says whether the exit code of the last command in each is dropped.
func (w *watcher) substitutionsIn(node syntax.Node, inner setting, lost bool) {
	syntax.Walk(node, func(node syntax.Node) bool {
		var stmts []*syntax.Stmt
		switch substitution := node.(type) {
		case *syntax.CmdSubst:
			text := w.source[substitution.Pos().Offset():substitution.End().Offset()]
			if substitution.Backquotes && strings.Contains(text, `\`) { // there an escape shifts the parser's offsets
				return false
			}
			stmts = substitution.Stmts
		case *syntax.ProcSubst:
			stmts = substitution.Stmts
		default:
			return true
		}
		w.within(inner, func() { w.list(stmts, lost) })
		return false
	})
}
