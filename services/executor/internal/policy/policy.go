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

	"mvdan.cc/sh/v3/syntax"

	"github.com/greenlight/greenlight/internal/shell"
)

//go:embed allowed.txt
var allowedText string

var usual = strings.Fields(allowedText)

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
		file, err := shell.Parse(command)
		if err != nil {
			continue
		}
		for node := range syntax.Preorder(file) {
			call, ok := node.(*syntax.CallExpr)
			if ok && len(call.Args) > 0 && literal(call.Args[0]) != "*" {
				p.Programs = append(slices.Clip(p.Programs), path.Base(literal(call.Args[0])))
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
	root := cmp.Or(p.Workspace, "/workspace")
	w := walker{programs: p.Programs, root: root, dir: root, previous: root}
	return w.script(command, "")
}

// A walker follows a command as it would run. A subshell is a copy.
type walker struct {
	programs            []string
	root, dir, previous string
	depth               int
}

// script checks a command. Here and below, input is what it would read, or empty if that is not known.
func (w *walker) script(command, input string) error {
	file, err := shell.Parse(asWritten(command))
	if err != nil {
		return fmt.Errorf("the shell syntax is wrong at %w", err)
	}
	for node := range syntax.Preorder(file) {
		function, ok := node.(*syntax.FuncDecl)
		if ok && function.Name != nil {
			w.programs = append(slices.Clip(w.programs), function.Name.Value)
		}
	}
	return w.walk(file, input)
}

func (w *walker) walk(top syntax.Node, input string) (err error) {
	syntax.Walk(top, func(node syntax.Node) bool {
		if err == nil && runsDownload(node) {
			err = errors.New("a download may not be run as a script")
		}
		if err != nil {
			return false
		}
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if isPipe(node) {
				left, right := *w, *w
				leftErr := left.walk(node.X, input)
				rightErr := right.walk(node.Y, output(node.X, input))
				err = cmp.Or(leftErr, rightErr)
				return false
			}
		case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
			if node != top {
				sub := *w
				err = sub.walk(node, input)
				return false
			}
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok {
				err = w.call(words(call), redirected(node, input))
			}
		}
		return true
	})
	return err
}

// maxDepth bounds how deeply one command may run another.
const maxDepth = 8

// call checks one program, and whatever it would run in turn.
func (w *walker) call(argv []string, input string) error {
	if len(argv) == 0 {
		return nil
	}
	name, args := path.Base(argv[0]), argv[1:]
	sub := *w
	sub.depth++
	switch {
	case w.depth > maxDepth:
		return errors.New("the command is nested too deeply")
	case strings.Contains(name, unknown):
		return fmt.Errorf("a program's name must be written out, not computed as in `%s`", asWritten(argv[0]))
	case !slices.Contains(w.programs, name) && !isUsual(name) && !w.isOwn(argv[0]):
		return fmt.Errorf("%s is not on the list of allowed programs; "+
			"use another, or report that the user can pass --allow-command %[1]s", name)
	case name == "cd" || name == "pushd":
		dirs := append(operands(args), "~") // with none, it goes home
		w.enter(dirs[0])
	case name == "popd":
		w.enter("-")
	case name == "env":
		if len(args) > 1 && (args[0] == "-C" || args[0] == "--chdir") {
			sub.enter(args[1])
		}
	case name == "rm":
		return w.checkRemoval(args)
	case name == "eval":
		return sub.script(strings.Join(args, " "), input)
	case name == "trap" && len(operands(args)) > 1 && args[0] != "-":
		return sub.script(operands(args)[0], "")
	case isShell(name) && runsInput(name, args):
		return sub.script(input, "")
	case isShell(name):
		options, rest := interpreterArgs(name, args)
		if hasFlag(options, "c") && len(rest) > 0 {
			return sub.script(rest[0], input)
		}
	}
	for _, inner := range wrapped(name, args, input) {
		if err := sub.call(inner, input); err != nil {
			return err
		}
	}
	return nil
}

// isUsual lets python3.13 and gcc-12 pass as python and gcc.
func isUsual(name string) bool {
	return slices.Contains(usual, name) || slices.Contains(usual, strings.TrimRight(name, "0123456789.-"))
}

// isOwn reports whether a program is a file of the repository, or one that the model built.
func (w *walker) isOwn(program string) bool {
	return strings.Contains(program, "/") && w.inside(program)
}

func (w *walker) enter(dir string) {
	if dir == "-" {
		dir = w.previous
	} else if strings.HasPrefix(dir, unknown) && w.inside(".") { // taken to be inside, but with nothing above it
		dir = w.root
	}
	w.dir, w.previous = w.resolve(dir), w.dir
}

func (w *walker) resolve(name string) string {
	if path.IsAbs(name) || strings.HasPrefix(name, "~") {
		return path.Join("/", name)
	}
	return path.Join(w.dir, name)
}

func (w *walker) inside(name string) bool {
	full := w.resolve(name)
	return strings.HasPrefix(full, w.root+"/") || strings.HasPrefix(full, "/tmp/") || full == w.root && path.Clean(name) == "."
}

func (w *walker) checkRemoval(args []string) error {
	if !hasFlag(args, "rR") && !slices.Contains(args, "--recursive") {
		return nil
	}
	for _, arg := range operands(args) {
		// "$dir/" is the root when dir is unset; "$dir" alone is then nothing.
		if !w.inside(arg) || strings.HasPrefix(computed.ReplaceAllString(arg, unknown), unknown+"/") {
			return errors.New("rm -r may only remove what is plainly inside the workspace or /tmp")
		}
	}
	return nil
}
