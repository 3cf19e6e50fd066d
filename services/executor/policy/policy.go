// Package policy holds the model's shell commands to an allow-list. It is a
// guard rail against mistakes: any interpreter on the list can do anything, so
// the container is the boundary.
package policy

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

//go:embed allowed.txt
var allowedText string

var (
	usual  = strings.Fields(allowedText)
	shells = []string{"sh", "bash", "dash", "zsh", "ash"}
	// interpreters run their standard input when given no script.
	interpreters = append([]string{"python", "node", "perl", "ruby"}, shells...)
)

// unknown stands for a word whose value only the shell knows.
const unknown = "\x00"

// A Policy is the rules for one run.
type Policy struct {
	// Programs are allowed besides the usual ones. "*" turns the policy off.
	Programs []string
	// Workspace is where the repository is, if not at /workspace.
	Workspace string
}

// With also allows the programs of commands that the user gave, such as the checks.
func (p Policy) With(commands ...string) Policy {
	for _, command := range commands {
		if file, err := parse(command); err == nil {
			for node := range syntax.Preorder(file) {
				if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && literal(call.Args[0]) != "*" {
					p.Programs = append(slices.Clip(p.Programs), path.Base(literal(call.Args[0])))
				}
			}
		}
	}
	return p
}

// Check says why a command may not run, in words for the model.
func (p Policy) Check(command string) error {
	if slices.Contains(p.Programs, "*") {
		return nil
	}
	return p.script(command, 0)
}

func parse(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command), "")
}

func (p Policy) script(command string, depth int) error {
	file, err := parse(command)
	if err != nil {
		return fmt.Errorf("the shell syntax is wrong at %w", err)
	}
	for node := range syntax.Preorder(file) {
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			p.Programs = append(slices.Clip(p.Programs), function.Name.Value)
		}
	}
	for node := range syntax.Preorder(file) {
		if runsDownload(node) {
			return errors.New("a download may not be run as a script")
		}
		if call, ok := node.(*syntax.CallExpr); ok {
			if err := p.call(words(call), depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// call checks one program, and whatever it would run in turn.
func (p Policy) call(argv []string, depth int) error {
	if len(argv) == 0 {
		return nil
	}
	name := path.Base(argv[0])
	switch {
	case depth > 8:
		return errors.New("the command is nested too deeply")
	case strings.Contains(name, unknown):
		return errors.New("a program's name must be written out, not computed")
	case !slices.Contains(p.Programs, name) && !isUsual(name) && !p.isOwn(argv[0]):
		return fmt.Errorf("%s is not on the list of allowed programs; use another, or report that the user can pass --allow-command %[1]s", name)
	case name == "rm":
		return p.checkRemoval(argv[1:])
	case name == "eval":
		return p.script(asScript(strings.Join(argv[1:], " ")), depth+1)
	case slices.Contains(shells, name):
		if i := slices.IndexFunc(argv, func(arg string) bool { return hasFlag(arg, "c") }); i > 0 && i+1 < len(argv) {
			return p.script(asScript(argv[i+1]), depth+1)
		}
	}
	for _, inner := range wrapped(name, argv[1:]) {
		if err := p.call(inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func asScript(word string) string { return strings.ReplaceAll(word, unknown, "${unknown}") }

// isUsual lets python3.13 and gcc-12 pass as python and gcc.
func isUsual(name string) bool {
	return slices.Contains(usual, name) || slices.Contains(usual, strings.TrimRight(name, "0123456789.-"))
}

// isOwn reports whether a program is a file of the repository, or one that the model built.
func (p Policy) isOwn(program string) bool {
	return strings.Contains(program, "/") && p.inside(program)
}

func (p Policy) inside(name string) bool {
	name = path.Clean(name)
	if strings.HasPrefix(name, cmp.Or(p.Workspace, "/workspace")+"/") || strings.HasPrefix(name, "/tmp/") {
		return true
	}
	return !path.IsAbs(name) && name != ".." && !strings.HasPrefix(name, "../") && !strings.HasPrefix(name, "~")
}

func (p Policy) checkRemoval(args []string) error {
	if !slices.ContainsFunc(args, func(arg string) bool { return hasFlag(arg, "rR") || arg == "--recursive" }) {
		return nil
	}
	for _, arg := range args {
		// "$dir/" is the root when dir is unset; "$dir" alone is then nothing.
		if !p.inside(arg) || strings.HasPrefix(arg, unknown+"/") {
			return errors.New("rm -r may only remove what is plainly inside the workspace or /tmp")
		}
	}
	return nil
}

func hasFlag(arg, letters string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, letters)
}

// wrappers run their arguments. Each has the options that take a value.
var wrappers = map[string][]string{
	"env": {"-u", "-C", "--unset", "--chdir"}, "xargs": {"-n", "-I", "-P", "-d", "-L", "-s", "-a", "-E"},
	"timeout": {"-s", "-k", "--signal", "--kill-after"}, "nice": {"-n"}, "time": {"-f", "-o"}, "exec": {"-a"},
	"stdbuf": {"-i", "-o", "-e"}, "nohup": nil, "setsid": nil, "command": nil, "builtin": nil, "busybox": nil,
}

// wrapped returns the commands among a program's arguments.
func wrapped(name string, args []string) (commands [][]string) {
	if name == "find" {
		for i, arg := range args {
			if arg == "-exec" || arg == "-execdir" || arg == "-ok" {
				commands = append(commands, args[i+1:])
			}
		}
		return commands
	}
	valued, wraps := wrappers[name]
	if !wraps || name == "command" && len(args) > 0 && hasFlag(args[0], "vV") {
		return nil
	}
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || name == "env" && strings.Contains(args[0], "=")) {
		if slices.Contains(valued, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if name == "timeout" && len(args) > 0 {
		args = args[1:]
	}
	return [][]string{args}
}

// runsDownload spots `curl … | sh`, `sh -c "$(curl …)"` and `bash <(curl …)`.
func runsDownload(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.BinaryCmd:
		return (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && hasCall(node.X, downloads) && hasCall(node.Y, runsInput)
	case *syntax.CallExpr:
		return runs(words(node), readsScript) && hasCall(node, downloads)
	}
	return false
}

func downloads(name string, _ []string) bool { return name == "curl" || name == "wget" }

func runsInput(name string, args []string) bool {
	return slices.Contains(interpreters, strings.TrimRight(name, "0123456789.")) &&
		(slices.Contains(args, "-") || slices.Contains(args, "-s") || !slices.ContainsFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }))
}

func readsScript(name string, _ []string) bool {
	return slices.Contains(shells, name) || name == "eval" || name == "source" || name == "."
}

// runs reports whether a program, or one that it wraps, matches.
func runs(argv []string, matches func(name string, args []string) bool) bool {
	return len(argv) > 0 && (matches(path.Base(argv[0]), argv[1:]) ||
		slices.ContainsFunc(wrapped(path.Base(argv[0]), argv[1:]), func(inner []string) bool { return runs(inner, matches) }))
}

func hasCall(within syntax.Node, matches func(name string, args []string) bool) bool {
	for node := range syntax.Preorder(within) {
		if call, ok := node.(*syntax.CallExpr); ok && runs(words(call), matches) {
			return true
		}
	}
	return false
}

func words(call *syntax.CallExpr) (argv []string) {
	for _, word := range call.Args {
		argv = append(argv, literal(word))
	}
	return argv
}

// literal gives a word without its quotes, with unknown for each part that is computed.
func literal(word *syntax.Word) string { return join(word.Parts, false) }

func join(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if quoted {
				value, _ := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: []syntax.WordPart{part}}}})
				text.WriteString(value)
			} else {
				text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(join(part.Parts, true))
		case *syntax.ParamExp:
			if part.Param != nil && part.Param.Value == "HOME" {
				text.WriteString("~")
			} else {
				text.WriteString(unknown)
			}
		default:
			text.WriteString(unknown)
		}
	}
	return text.String()
}
