package compound

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A watcher walks a parsed command, and notes what to put round the parts whose exit code is lost.
// It adds to the text and moves nothing, so quoting, here-documents and line numbers stay as they are.
type watcher struct {
	source string
	// marker is the definition of greenlight_mark, which each shell needs.
	marker string
	parts  []part
	// insertions are texts by the offset at which they go.
	insertions map[uint]string
	// watchLines and watchStages are off where the command says that it minds these failures itself.
	watchLines, watchStages bool
	// watchJobs is set if the command waits for its background jobs with a bare `wait`, which always gives 0.
	watchJobs bool
	// setting is that of the statement being walked.
	setting setting
}

var (
	bareWait    = regexp.MustCompile(`(?m)\bwait\s*($|[;&)}])`)
	controlsJob = regexp.MustCompile(`\$!|kill|\bjobs\b`)
	readsStatus = regexp.MustCompile(`\$\{?\?|^(exit|return)$`)
	compares    = regexp.MustCompile(`[=!]=|[^<>][<>][^<>]`)
	silences    = regexp.MustCompile(`[2&]> */dev/null|> */dev/null +2>&1`)
	quietFlag   = regexp.MustCompile(`^(-[a-zA-Z]*q[a-zA-Z]*|--quiet)$`)
	negation    = regexp.MustCompile(`^![ \t]+`)
	errexitOff  = regexp.MustCompile(`^set .*\+([a-z]*e|o errexit)`)
	errexitOn   = regexp.MustCompile(`^set (.* )?-([a-z]*e|o errexit)`)
)

func newWatcher(source, marker string) *watcher {
	return &watcher{
		source:      source,
		marker:      marker,
		insertions:  map[uint]string{},
		watchLines:  true,
		watchStages: !strings.Contains(source, "PIPESTATUS") && !strings.Contains(source, "+o pipefail"),
		watchJobs:   bareWait.MatchString(source) && !controlsJob.MatchString(source),
	}
}

// list walks statements that run in turn. lost says whether the exit code of the last one is dropped too.
func (w *watcher) list(stmts []*syntax.Stmt, lost bool) {
	for i, stmt := range stmts {
		text := w.text(stmt)
		switch {
		case errexitOff.MatchString(text):
			w.watchLines = false
		case errexitOn.MatchString(text):
			w.watchLines = true
		}
		switch {
		case stmt.Background && !w.watchJobs:
		case stmt.Background:
			w.statement(stmt, true)
		case i == len(stmts)-1:
			w.statement(stmt, lost)
		default:
			w.statement(stmt, !w.usesStatus(stmts[i+1]))
		}
	}
}

// usesStatus reports whether a statement acts on the exit code of the one before. To print it is not to act on it.
func (w *watcher) usesStatus(stmt *syntax.Stmt) bool {
	var first []*syntax.Stmt // after which $? is another command's
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		first = []*syntax.Stmt{command.X}
	case *syntax.IfClause:
		first = command.Cond
	case *syntax.Block:
		first = command.Stmts
	case *syntax.Subshell:
		first = command.Stmts
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		return false
	}
	if len(first) > 0 {
		return w.usesStatus(first[0])
	}
	text := w.text(stmt)
	prints := len(stmt.Redirs) == 0 && slices.Contains([]string{"echo", "printf"}, program(stmt))
	return strings.Contains(text, "PIPESTATUS") || readsStatus.MatchString(text) && !prints
}

// statement walks one statement. Conditions are left alone, as is a command whose failure `||` excuses.
func (w *watcher) statement(stmt *syntax.Stmt, lost bool) {
	if stmt.Negated {
		w.line(stmt, lost)
		return
	}
	w.substitutions(stmt)
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		w.binary(stmt, command, lost)
	case *syntax.Block:
		w.list(command.Stmts, lost)
	case *syntax.Subshell: // an `exit` in it ends only the subshell
		w.within(w.setting, func() { w.list(command.Stmts, false) })
		w.line(stmt, lost)
	case *syntax.IfClause:
		for clause := command; clause != nil; clause = clause.Else {
			for _, condition := range clause.Cond {
				w.substitutions(condition)
				w.condition(condition)
			}
			w.list(clause.Then, lost)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			w.list(item.Stmts, lost)
		}
	case *syntax.ForClause:
		w.list(command.Do, true)
	case *syntax.WhileClause:
		w.list(command.Do, true)
	case *syntax.FuncDecl:
		w.within(w.setting, func() { w.statement(command.Body, false) })
	case *syntax.ArithmCmd: // `((n++))` only counts
		w.line(stmt, lost && compares.MatchString(w.text(stmt)))
	case *syntax.TimeClause:
		if command.Stmt != nil {
			w.statement(command.Stmt, lost)
		}
	case *syntax.CallExpr, *syntax.TestClause:
		w.innerShell(stmt)
		name := program(stmt)
		onlyShows := listers.has(name) && stmt.Semicolon.IsValid() // as in `cat log; test -f built`
		w.line(stmt, lost && !chores.has(name) && !onlyShows)
	}
}

// within walks a piece of the command in another setting. A `set +e` there ends with it.
func (w *watcher) within(inner setting, walk func()) {
	outer, watchLines := w.setting, w.watchLines
	w.setting = inner
	walk()
	w.setting, w.watchLines = outer, watchLines
}

// condition watches a pipeline such as `lint | tee log`, whose test says nothing of lint.
func (w *watcher) condition(stmt *syntax.Stmt) {
	all := stages(stmt)
	if len(all) == 1 || !relays.has(program(stmt)) {
		return
	}
	inner := w.setting
	inner.tested = true
	w.within(inner, func() { w.pipeline(all, false) })
}

// prerequisite watches what comes before `&&`. A command that is silenced there, as in
// `docker info >/dev/null 2>&1 && …`, is likely a condition.
func (w *watcher) prerequisite(stmt *syntax.Stmt, lost bool) {
	_, isCall := stmt.Cmd.(*syntax.CallExpr)
	if isCall && lost && silences.MatchString(w.text(stmt)) {
		w.within(setting{tested: true, mayBeExpected: true}, func() { w.statement(stmt, lost) })
		return
	}
	w.statement(stmt, lost)
}

// beforeAnd walks the left side of `&&`, but for a command there that is only a condition.
func (w *watcher) beforeAnd(command *syntax.BinaryCmd, lost bool) {
	guardsJump := jumps.has(program(command.Y))
	isCondition := func(stmt *syntax.Stmt) bool { return guardsJump || questions.has(program(stmt)) }
	earlier, chained := command.X.Cmd.(*syntax.BinaryCmd)
	switch {
	case !isCondition(command.X):
		w.prerequisite(command.X, lost)
	case chained && earlier.Op == syntax.AndStmt:
		w.statement(earlier.X, lost && !isCondition(earlier.X))
		w.substitutions(earlier.Y)
	default:
		w.substitutions(command.X)
	}
}

func (w *watcher) binary(stmt *syntax.Stmt, command *syntax.BinaryCmd, lost bool) {
	switch command.Op {
	case syntax.AndStmt:
		w.beforeAnd(command, lost)
		w.statement(command.Y, lost)
	case syntax.OrStmt:
		if givesUp.MatchString(w.text(command.Y)) {
			w.statement(command.X, false)
		} else if !excuses.MatchString(w.text(command.Y)) {
			w.condition(command.X)
		}
		w.statement(command.Y, lost)
	default:
		w.pipeline(stages(stmt), lost)
	}
}

var (
	givesUp = regexp.MustCompile(`\b(exit|return)( +[^0\s]|\s*($|[;}]))|\bfalse\b`)
	excuses = regexp.MustCompile(`^(true|:|exit 0|echo .*)$`)
)

func stages(stmt *syntax.Stmt) []*syntax.Stmt {
	pipe, isBinary := stmt.Cmd.(*syntax.BinaryCmd)
	if !isBinary || pipe.Op != syntax.Pipe && pipe.Op != syntax.PipeAll {
		return []*syntax.Stmt{stmt}
	}
	return slices.Concat(stages(pipe.X), stages(pipe.Y))
}

func (w *watcher) pipeline(stages []*syntax.Stmt, lost bool) {
	var names []string
	for _, stage := range stages {
		names = append(names, program(stage))
	}
	last := len(stages) - 1
	for i, stage := range stages[:last] {
		if !w.watchStages {
			break
		}
		first := len(w.parts)
		w.statement(stage, false)
		// A stage is a subshell as it is. The trap also fires if `set -e` or `exit` ends it.
		id := w.add(stage)
		w.surround(stage, fmt.Sprintf(` ( trap 'greenlight_mark %d $?' EXIT; `, id), " )")
		for j := first; j <= id; j++ {
			w.parts[j].readers = append(w.parts[j].readers, names[i+1:]...)
		}
	}
	w.statement(stages[last], lost)
}

// line watches a statement if its exit code is lost. The `&& :` keeps `set -e` from acting on the mark itself.
func (w *watcher) line(stmt *syntax.Stmt, lost bool) {
	if lost && w.watchLines {
		id := w.add(stmt)
		w.surround(stmt, "{ ", fmt.Sprintf("; greenlight_mark %d $? && :; }", id))
	}
}

func (w *watcher) add(stmt *syntax.Stmt) (id int) {
	call, isCall := stmt.Cmd.(*syntax.CallExpr)
	text := w.text(stmt)
	added := part{text: text, program: program(stmt), silenced: silences.MatchString(text), setting: w.setting}
	added.captured = added.captured || isCall && len(call.Args) == 0
	w.parts = append(w.parts, added)
	return len(w.parts) - 1
}

// surround must be called for the inner of two statements first.
func (w *watcher) surround(stmt *syntax.Stmt, before, after string) {
	start := w.start(stmt)
	w.insertions[start] = before + w.insertions[start]
	w.insertions[end(stmt)] += after
}

func (w *watcher) rewritten() string {
	var text strings.Builder
	for offset := range uint(len(w.source)) {
		text.WriteString(w.insertions[offset])
		text.WriteByte(w.source[offset])
	}
	return text.String() + w.insertions[uint(len(w.source))]
}

func (w *watcher) text(stmt *syntax.Stmt) string { return w.source[w.start(stmt):end(stmt)] }

// start is a statement's offset. The parser puts that of a first stage at the `!` of its whole pipeline.
func (w *watcher) start(stmt *syntax.Stmt) uint {
	offset := stmt.Pos().Offset()
	if stmt.Negated {
		return offset
	}
	return offset + uint(len(negation.FindString(w.source[offset:])))
}

// end is the offset after a statement's last word: before any `;`, `&` or here-document.
func end(stmt *syntax.Stmt) uint {
	offset := stmt.Pos().Offset()
	if binary, isBinary := stmt.Cmd.(*syntax.BinaryCmd); isBinary {
		offset = end(binary.Y)
	} else if stmt.Cmd != nil {
		offset = stmt.Cmd.End().Offset()
	}
	for _, redirect := range stmt.Redirs {
		offset = max(offset, redirect.Word.End().Offset())
	}
	return offset
}
