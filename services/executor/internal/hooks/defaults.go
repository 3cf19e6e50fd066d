package hooks

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// givesDefault reports whether scripts give a variable a value that holds only while it is unset.
func givesDefault(scripts, name string) bool {
	const forms = `\bNAME\s*\?=[ \t]*\S|\$\{NAME:?[-=][^}]|\bifndef NAME\b`
	return strings.Contains(scripts, name) && regexp.MustCompile(strings.ReplaceAll(forms, "NAME", name)).MatchString(scripts)
}

const maxScripts = 1 << 20

var (
	word = regexp.MustCompile(`[\w./-]+`)
	// implied are the files that a program reads without being told.
	implied = map[string][]string{
		"make": {"GNUmakefile", "makefile", "Makefile"}, "just": {"justfile", "Justfile"},
		"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	}
)

// ScriptsOf joins a check, and the shell scripts, makefiles and package scripts that it leads to.
func ScriptsOf(check string, read func(name string) string) string {
	var all strings.Builder
	seen := map[string]bool{}
	for texts := []string{check}; len(texts) > 0 && all.Len() < maxScripts; texts = texts[1:] {
		all.WriteString(texts[0] + "\n")
		for _, name := range scriptNames(texts[0]) {
			if !seen[name] {
				seen[name] = true
				text := read(name)
				texts = append(texts, text[:min(len(text), maxScripts)])
			}
		}
	}
	return all.String()
}

// scriptNames lists the paths that a text may run. Any word may be a script, or a folder that it enters.
func scriptNames(text string) (names []string) {
	var programFiles []string
	folders := []string{"."}
	previous := ""
	for _, name := range word.FindAllString(text, -1) {
		if previous == "cd" || previous == "-C" || previous == "--prefix" {
			folders = append(folders, name)
		}
		previous = name
		switch path.Ext(name) {
		case "", ".sh", ".bash", ".mk":
			names = append(names, path.Clean(name))
			programFiles = append(programFiles, implied[name]...)
		}
	}
	slices.Sort(programFiles)
	for _, file := range slices.Compact(programFiles) {
		for _, folder := range folders {
			names = append(names, path.Join(folder, file))
		}
	}
	return names
}
