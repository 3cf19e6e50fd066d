package devcontainer

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/shell"
)

// createCommands joins the three that finish a new container into one, which starts in workdir and ends at the first failure.
func (f *file) createCommands(vars *variables, workdir string) (string, error) {
	stages := []struct {
		name  string
		value any
	}{
		{"onCreateCommand", f.OnCreateCommand},
		{"updateContentCommand", f.UpdateContentCommand},
		{"postCreateCommand", f.PostCreateCommand},
	}
	var commands []string
	for _, stage := range stages {
		for _, value := range entriesOf(stage.value) {
			command, err := commandOf(value, vars)
			if err != nil {
				return "", fmt.Errorf("%s %w", stage.name, err)
			}
			if command != "" {
				commands = append(commands, command)
			}
		}
	}
	if len(commands) == 0 {
		return "", nil
	}
	way, err := filepath.Rel(path.Join(vars.root(), workdir), vars.folder)
	if err != nil {
		return "", err
	}
	if len(commands) == 1 && way == "." {
		return commands[0], nil
	}
	for i, command := range commands {
		commands[i] = inOwnShell(command)
	}
	if way != "." {
		commands = slices.Insert(commands, 0, "cd "+shell.Word("./"+way))
	}
	return strings.Join(commands, " && "), nil
}

// entriesOf gives the commands of one stage. Those of an object may run in any order, so they run by name.
func entriesOf(stage any) (entries []any) {
	named, isObject := stage.(map[string]any)
	if !isObject {
		return []any{stage}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		entries = append(entries, named[name])
	}
	return entries
}

var errNoCommand = errors.New("must be a string, a list of strings, or an object of those")

// commandOf gives a string as it is, and a list of arguments quoted.
func commandOf(value any, vars *variables) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		command, _ := vars.expand(value, leaveToShell)
		return strings.TrimSpace(command), nil
	case []any:
		var words []string
		for _, argument := range value {
			text, isText := argument.(string)
			if !isText {
				return "", errNoCommand
			}
			expanded, _ := vars.expand(text, nil)
			words = append(words, shell.Word(expanded))
		}
		return strings.Join(words, " "), nil
	}
	return "", errNoCommand
}

func leaveToShell(name, fallback string, hasDefault bool) (string, bool) {
	if hasDefault {
		return "${" + name + "-" + fallback + "}", true
	}
	return "${" + name + "}", true
}

// inOwnShell keeps a command's `cd`, `exit` or comment from reaching the commands that follow it.
func inOwnShell(command string) string {
	_, err := shell.Parse(command)
	if err != nil || strings.ContainsAny(command, "#\n") || strings.HasPrefix(command, "(") {
		return "(eval " + shell.Quote(command) + ")"
	}
	return "(" + command + ")"
}
