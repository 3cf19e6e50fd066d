package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// anyName stands for a file's name that only the run would tell.
const anyName = "FILE"

// listedPaths gives a path for each folder in which find or ls looks.
func listedPaths(args []string) (paths []string) {
	for _, arg := range args {
		if slices.Contains([]string{"-H", "-L", "-P"}, arg) {
			continue
		} else if isOption(arg) || arg == "(" || arg == "!" {
			break
		}
		if !strings.HasPrefix(arg, unknown) {
			arg += "/" + anyName
		}
		paths = append(paths, arg)
	}
	if paths == nil {
		return []string{"./" + anyName}
	}
	return paths
}

// output tells what a statement prints, or gives "" if the command does not show that.
func output(statement *syntax.Stmt, input string) (text string) {
	pipe, ok := statement.Cmd.(*syntax.BinaryCmd)
	if ok && isPipe(pipe) {
		return output(pipe.Y, output(pipe.X, input))
	}
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return ""
	}
	args := words(call)[1:]
	switch path.Base(literal(call.Args[0])) {
	case "echo":
		for len(args) > 0 && isOption(args[0]) {
			args = args[1:]
		}
		return strings.ReplaceAll(strings.Join(args, " "), `\n`, "\n")
	case "printf":
		if len(args) == 0 {
			return ""
		}
		format, rest := args[0], args[1:]
		for { // printf uses its format again while arguments are left
			part, used, _ := expand.Format(nil, format, rest)
			text += part
			rest = rest[used:]
			if used == 0 || len(rest) == 0 {
				break
			}
		}
	case "find":
		return strings.Join(listedPaths(args), "\n")
	case "ls":
		return strings.Join(listedPaths(operands(args)), "\n")
	case "git":
		if len(args) > 0 && args[0] == "ls-files" {
			return "./" + anyName
		}
	case "cat", "grep", "head", "sort", "tail", "tee", "uniq":
		return redirected(statement, input)
	}
	return text
}
