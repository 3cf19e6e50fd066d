package policy

import (
	"regexp"
	"slices"
	"strings"
)

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ash", "source", "."}, name)
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func operands(args []string) []string { return slices.DeleteFunc(slices.Clone(args), isOption) }

func hasFlag(args []string, letters string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return isOption(arg) && arg[1] != '-' && strings.ContainsAny(arg, letters) })
}

// interpreterArgs parts an interpreter's own options from its script and what follows.
func interpreterArgs(name string, args []string) (options, rest []string) {
	for ; len(args) > 0 && (isOption(args[0]) || strings.HasPrefix(args[0], "+")); args = args[1:] {
		options = append(options, args[0])
		takesShellValue := isShell(name) && (hasFlag(args[:1], "oO") || args[0] == "+o" || args[0] == "--rcfile")
		valued := takesShellValue || args[0] == "-W" || args[0] == "-X"
		if valued && len(args) > 1 {
			args = args[1:]
		}
	}
	return options, args
}

// runsInput reports whether a program takes its standard input for a script.
func runsInput(name string, args []string) bool {
	if !isShell(name) && !slices.Contains([]string{"python", "node", "perl", "ruby"}, strings.TrimRight(name, "0123456789.")) {
		return false
	}
	options, rest := interpreterArgs(name, args)
	return len(rest) == 0 || slices.Contains([]string{"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}, rest[0]) ||
		isShell(name) && hasFlag(options, "s") && !hasFlag(options, "c")
}

// wrappers run their arguments. Each has the options that take a value.
var wrappers = map[string]string{
	"env": "-u -C --unset --chdir", "xargs": "-n -I -P -d -L -s -a -E --max-args --max-procs --max-chars --delimiter --arg-file",
	"timeout": "-s -k --signal --kill-after", "nice": "-n --adjustment", "time": "-f -o --format --output", "exec": "-a",
	"stdbuf": "-i -o -e --input --output --error", "nohup": "", "setsid": "", "command": "", "builtin": "", "busybox": "",
}

// wrapped returns the commands among a program's arguments.
func wrapped(name string, args []string, input string) (commands [][]string) {
	if name == "find" {
		return runByFind(args)
	}
	valued, wraps := wrappers[name]
	if !wraps || name == "command" && len(args) > 0 && hasFlag(args[:1], "vV") {
		return nil
	}
	args, mark := skipOptions(name, strings.Fields(valued), args)
	if name == "timeout" && len(args) > 0 {
		args = args[1:]
	}
	if name != "xargs" || len(args) == 0 {
		return [][]string{args}
	}
	items := strings.Fields(input)
	if len(items) == 0 {
		items = []string{"/" + anyName}
	}
	if mark != "" {
		return filled(args, mark, items)
	}
	return [][]string{slices.Concat(args, items)}
}

// runByFind returns the commands of find's -exec and the like.
func runByFind(args []string) (commands [][]string) {
	for i, arg := range args {
		if !slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg) {
			continue
		}
		command := args[i+1:]
		end := slices.IndexFunc(command, func(arg string) bool { return arg == ";" || arg == "+" })
		if end >= 0 {
			command = command[:end]
		}
		commands = append(commands, filled(command, "{}", listedPaths(args))...)
	}
	return commands
}

var splitString = regexp.MustCompile(`(?s)^(?:-[iv]*S|--split-string=?)(.*)`)

// filled gives a command once for each item, with that in place of a mark.
func filled(command []string, mark string, items []string) (commands [][]string) {
	for _, item := range items {
		argv := slices.Clone(command)
		for i := range argv {
			argv[i] = strings.ReplaceAll(argv[i], mark, item)
		}
		commands = append(commands, argv)
	}
	return commands
}

// skipOptions takes a wrapper's own options off its arguments. mark is the text that `xargs -I` replaces.
func skipOptions(name string, valued, args []string) (rest []string, mark string) {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || name == "env" && strings.Contains(args[0], "=")) {
		option := args[0]
		args = args[1:]
		if slices.Contains(valued, option) && len(args) > 0 {
			option, args = option+args[0], args[1:]
		}
		split := splitString.FindStringSubmatch(option)
		if name == "env" && split != nil {
			if split[1] == "" && len(args) > 0 {
				split[1], args = args[0], args[1:]
			}
			unquoted := strings.NewReplacer(`"`, "", "'", "").Replace(split[1])
			args = append(strings.Fields(unquoted), args...)
		} else if value, marks := strings.CutPrefix(option, "-I"); marks {
			mark = value
		}
	}
	return args, mark
}
