// Package hooks makes test runners report each test, from the user's ordinary command.
// A hook adds to the project's settings and displaces none. Where it cannot, it stays out, and the tests go unnamed.
package hooks

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
)

var (
	//go:embed sitecustomize.py
	python []byte
	//go:embed node.cjs
	node []byte
	//go:embed vitest-reporter.mjs
	vitest []byte
	//go:embed go.sh
	goWrapper []byte
	//go:embed go-short.awk
	goShort []byte
	//go:embed prelude.sh
	prelude []byte
)

// Files go in one folder of the sandbox, beside a pipe called junit.xml. Those in bin are programs.
var Files = map[string][]byte{
	"sitecustomize.py": python, "node.cjs": node, "vitest-reporter.mjs": vitest, "prelude.sh": prelude,
	"bin/go": goWrapper, "go-short.awk": goShort,
}

// Env gives the variables for a check, if the files are in dir. read gives a file's text, by its path from the check's folder.
func Env(dir, check string, read func(name string) string) []string {
	variables := []string{"GREENLIGHT_HOOKS=" + dir}
	scripts := ScriptsOf(check, read)
	for _, variable := range []string{
		fmt.Sprintf("PYTEST_ADDOPTS=$PYTEST_ADDOPTS --continue-on-collection-errors %q", "--junitxml="+dir+"/junit.xml"),
		"PYTHONPATH=" + dir + ":$PYTHONPATH",
		fmt.Sprintf("NODE_OPTIONS=$NODE_OPTIONS --require %q", dir+"/node.cjs"),
	} {
		name, _, _ := strings.Cut(variable, "=")
		if !givesDefault(scripts, name) {
			variables = append(variables, variable)
		}
	}
	return variables
}

var ownPath = regexp.MustCompile(`(^|[\s;&(])PYTHONPATH=([^\s;])`)

// Command gives the shell command that runs a check with the hooks. They stay on a PYTHONPATH that it sets for itself.
func Command(dir, check string) string {
	return `. "$GREENLIGHT_HOOKS/prelude.sh"; ` + ownPath.ReplaceAllString(check, "${1}PYTHONPATH='"+dir+"':${2}")
}
