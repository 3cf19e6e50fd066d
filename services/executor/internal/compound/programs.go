package compound

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// programs are names, each between spaces.
type programs string

func (p programs) has(name string) bool {
	return name != "" && strings.Contains(string(p), " "+name+" ")
}

const (
	// searches exit with 1 if they find nothing.
	searches programs = " grep grep-q egrep fgrep zgrep rg git-grep xargs-grep pgrep "
	// tests compare words.
	tests programs = " test [ [[ "
	// questions answer with their exit code. Before &&, one is a condition.
	questions = searches + " test [ [[ (( let command which type hash "
	// judges give their own verdict on what they read.
	judges = searches + " diff cmp jq awk test [ [[ "
	// asserters are the judges that show nothing of what they accept, so they are not there as a filter.
	asserters programs = " grep-q diff cmp "
	// shells take a command after -c.
	shells programs = " sh bash dash "
	// relays pass on what they read, and succeed whatever it is.
	relays programs = " tee cat head tail "
	// impatient programs may stop reading early.
	impatient = searches + " head sed awk cmp read "
	// plumbing only makes or passes on text, so loses nothing by being cut off.
	plumbing = searches + " yes seq echo printf cat tac tee head tail sort uniq cut tr sed awk find ls env od base64 jq git "
	// listers fail if any one file cannot be read, which may or may not matter to the check.
	listers programs = " cat find du "
	// lookups fail if a file or a program is not there.
	lookups = listers + " ls stat readlink which type hash source . cp mv ln chmod "
	// chores fail when there is nothing to do, and check nothing. A sandbox has its branches, and no remote to fetch from.
	chores programs = " rm rmdir mkdir kill pkill killall unset unalias read git-fetch "
	// jumps make the command before && a condition.
	jumps programs = " break continue exit return "
)

// program names the last command of a statement, or is "".
func program(stmt *syntax.Stmt) string {
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return program(command.Y)
	case *syntax.TestClause:
		return "[["
	case *syntax.ArithmCmd, *syntax.LetClause:
		return "(("
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			return substituted(command)
		}
		return programOf(command.Args)
	}
	return ""
}

func programOf(words []*syntax.Word) string {
	name := path.Base(words[0].Lit())
	var arguments []string
	for _, word := range words[1:] {
		arguments = append(arguments, word.Lit())
	}
	switch {
	case (name == "git" || name == "xargs") && slices.Contains(arguments, "grep"):
		return name + "-grep"
	case name == "git" && slices.Index(arguments, "fetch") == 0:
		return "git-fetch"
	case name == "grep" && slices.ContainsFunc(arguments, quietFlag.MatchString):
		return "grep-q"
	}
	return name
}

// substituted names the last command that an assignment such as `n=$(grep -c x file)` runs.
func substituted(assignment *syntax.CallExpr) (name string) {
	syntax.Walk(assignment, func(node syntax.Node) bool {
		substitution, found := node.(*syntax.CmdSubst)
		if found && len(substitution.Stmts) > 0 {
			name = program(substitution.Stmts[len(substitution.Stmts)-1])
		}
		return !found
	})
	return name
}
