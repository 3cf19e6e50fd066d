package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
)

// These tests hold the manual to the program without running it. tests/manual_test.go runs the guides' commands.

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan     = regexp.MustCompile("`([^`\n]+)`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

// manualPages gives each page's text, by its path from the repository's root.
func manualPages(t *testing.T) map[string]string {
	names, err := fs.Glob(os.DirFS(top), "docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, name := range append(names, "README.md") {
		text, err := os.ReadFile(top + name)
		require.NoError(t, err)
		pages[name] = string(text)
	}
	return pages
}

// checkLink takes a path from the repository's root, and an anchor that may be empty.
func checkLink(t *testing.T, pages map[string]string, from, path, anchor string) {
	_, err := os.Stat(top + path)
	if !assert.NoError(t, err, "a link in %s", from) || anchor == "" {
		return
	}
	headings := headingLine.FindAllStringSubmatch(fencedBlock.ReplaceAllString(pages[path], ""), -1)
	found := slices.ContainsFunc(headings, func(heading []string) bool { return anchorOf(heading[1]) == anchor })
	assert.True(t, found, "%s links to %s#%s, which is no heading", from, path, anchor)
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := manualPages(t)
	for name, text := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			path, anchor, _ := strings.Cut(link[1], "#")
			if path == "" {
				path = filepath.Base(name)
			}
			checkLink(t, pages, name, filepath.Join(filepath.Dir(name), path), anchor)
		}
		if name != "README.md" {
			assert.Contains(t, pages["README.md"], "("+name+")", "the README's map lacks a page")
		}
	}
}

func TestPagesThatOtherFilesNameExist(t *testing.T) {
	pages := manualPages(t)
	mention := regexp.MustCompile(`\b(docs/[a-z-]+\.md)(?:#([\w-]+))?`)
	check := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "testdata" || entry.Name() == "built" {
			return fs.SkipDir
		}
		if entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		text, err := os.ReadFile(top + name)
		for _, match := range mention.FindAllStringSubmatch(string(text), -1) {
			checkLink(t, pages, name, match[1], match[2])
		}
		return err
	}
	for _, place := range []string{"cmd", "deploy", "examples", "internal", "proto", "services", "action.yml", "Makefile"} {
		require.NoError(t, fs.WalkDir(os.DirFS(top), place, check))
	}
}

// shellIn gives the shell commands of a page: blocks marked sh, typed lines of consoles, indented examples, and spans.
func shellIn(page string) (scripts []string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch block[1] {
		case "sh":
			scripts = append(scripts, block[2])
		case "console":
			for _, typed := range regexp.MustCompile(`(?m)^\$ (.*)`).FindAllStringSubmatch(block[2], -1) {
				scripts = append(scripts, typed[1])
			}
		}
	}
	prose := fencedBlock.ReplaceAllString(page, "")
	scripts = append(scripts, regexp.MustCompile(`(?m)^    greenlight .*`).FindAllString(prose, -1)...)
	for _, span := range codeSpan.FindAllStringSubmatch(prose, -1) {
		if strings.HasPrefix(span[1], "greenlight ") || strings.HasPrefix(span[1], "make ") {
			scripts = append(scripts, strings.ReplaceAll(span[1], `\|`, "|"))
		}
	}
	return scripts
}

// callsIn gives the words of each simple command of a script.
func callsIn(t *testing.T, script string) (calls [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err, script)
	for node := range syntax.Preorder(file) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			continue
		}
		var words []string
		for _, word := range call.Args {
			text, _ := expand.Literal(nil, word) // a command substitution gives ""
			words = append(words, text)
		}
		calls = append(calls, words)
	}
	return calls
}

// checkCall parses a command line as the program does. A word in capitals, such as FILE, stands for any value.
func checkCall(t *testing.T, page string, args []string) {
	root := newRoot(app.New(), "test")
	root.InitDefaultCompletionCmd()
	if len(args) > 0 && args[0] == "COMMAND" {
		return
	}
	command, rest, err := root.Find(withBareFlags(args))
	if !assert.NoError(t, err, "%s: greenlight %q", page, args) {
		return
	}
	command.InitDefaultHelpFlag()
	flags := command.Flags()
	flags.AddFlagSet(root.PersistentFlags())
	placeholder := regexp.MustCompile(`^[A-Z_]+$`)
	err = flags.ParseAll(rest, func(flag *pflag.Flag, value string) error {
		if placeholder.MatchString(value) {
			return nil
		}
		return flags.Set(flag.Name, value)
	})
	assert.NoError(t, err, "%s: greenlight %q", page, args)
	if command.HasSubCommands() && command != root {
		assert.Empty(t, flags.Args(), "%s: %s has no such command", page, command.CommandPath())
	}
}

func TestTheManualsCommandsAreThePrograms(t *testing.T) {
	makefile, err := os.ReadFile(top + "Makefile")
	require.NoError(t, err)
	checked := 0
	for name, text := range manualPages(t) {
		for _, script := range shellIn(text) {
			for _, call := range callsIn(t, script) {
				switch filepath.Base(call[0]) {
				case "greenlight":
					checkCall(t, name, call[1:])
					checked++
				case "make":
					assert.True(t, strings.Contains(string(makefile), "\n"+call[1]+":"), "%s: make has no target %s", name, call[1])
				}
			}
		}
	}
	require.Greater(t, checked, 50, "the commands were not found")
}

// foreignFlags are other programs', which the manual names alone.
var foreignFlags = []string{"--jinja", "--enable-auto-tool-choice", "--tool-call-parser"}

func TestFlagsThatTheManualNamesExist(t *testing.T) {
	known := append([]string{"--help"}, foreignFlags...)
	var collect func(*cobra.Command)
	collect = func(command *cobra.Command) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
		for _, subcommand := range command.Commands() {
			collect(subcommand)
		}
	}
	root := newRoot(app.New(), "test")
	collect(root)

	flagName := regexp.MustCompile(`--[a-z][a-z-]*`)
	for name, text := range manualPages(t) {
		prose := fencedBlock.ReplaceAllString(text, "")
		named := flagName.FindAllString(markdownLink.ReplaceAllString(codeSpan.ReplaceAllString(prose, ""), ""), -1)
		for _, span := range codeSpan.FindAllStringSubmatch(prose, -1) {
			first, _, _ := strings.Cut(span[1], " ")
			isOurs := slices.ContainsFunc(root.Commands(), func(command *cobra.Command) bool { return command.Name() == first })
			if strings.HasPrefix(first, "--") || isOurs && first != "diff" {
				named = append(named, flagName.FindAllString(span[1], -1)...)
			}
		}
		for _, flag := range named {
			assert.True(t, slices.Contains(known, flag), "%s names %s, which no command has", name, flag)
		}
	}
}
