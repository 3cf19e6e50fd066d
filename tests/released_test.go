package tests

import (
	"flag"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var freeze = flag.Bool("freeze", false, "record this build's commands and flags as released")

// flagsOf lists a command and those below it, each with the flags that its help shows.
func (w *world) flagsOf(command ...string) map[string][]string {
	help := w.cli(append(command, "--help")...).exits(0).stdout
	name := strings.Join(append([]string{"greenlight"}, command...), " ")
	all := map[string][]string{name: nil}
	for _, match := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(help, -1) {
		all[name] = append(all[name], strings.Fields(match[1]+" "+match[2])...)
	}
	_, usage, _ := strings.Cut(help, "\nUsage:")
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(usage, -1) {
		if match[1] != "help" && match[1] != "completion" {
			maps.Copy(all, w.flagsOf(append(slices.Clip(command), match[1])...))
		}
	}
	return all
}

func TestReleasedFlagsAreKept(t *testing.T) {
	const file = "testdata/released/flags.txt"
	w := newWorld(t, nil, script{})
	now, lines := w.flagsOf(), []string{}
	for line := range strings.Lines(w.contentOf(file)) {
		command, flags, _ := strings.Cut(line, ":")
		require.Contains(t, now, command)
		require.Subset(t, now[command], strings.Fields(flags), command)
	}
	for _, command := range slices.Sorted(maps.Keys(now)) {
		lines = append(lines, command+": "+strings.Join(now[command], " ")+"\n")
	}
	if *freeze {
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "")), 0o644))
	}
}
