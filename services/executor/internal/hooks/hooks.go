// Package hooks makes test runners report each test, from the user's ordinary command.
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
)

// Files go in one folder of the sandbox, beside a pipe called junit.xml.
var Files = map[string][]byte{"sitecustomize.py": python, "node.cjs": node}

// Env gives the variables for a check, if the files are in dir. makefile is the project's.
func Env(dir, makefile string) []string {
	// Only `go test` knows -test.v. But a Makefile may hand $(GOFLAGS) to `go build`, which knows only -v.
	verbose := "-test.v"
	if strings.Contains(makefile, "GOFLAGS") {
		verbose = "-v"
	}
	return []string{
		"GOFLAGS=$GOFLAGS " + verbose,
		fmt.Sprintf("PYTEST_ADDOPTS=$PYTEST_ADDOPTS --continue-on-collection-errors %q", "--junitxml="+dir+"/junit.xml"),
		"PYTHONPATH=" + dir + ":$PYTHONPATH",
		fmt.Sprintf("NODE_OPTIONS=$NODE_OPTIONS --require %q", dir+"/node.cjs"),
	}
}

var ownPath = regexp.MustCompile(`(^|[\s;&(])PYTHONPATH=`)

// Command keeps the hook on a PYTHONPATH that a check sets for itself.
func Command(dir, check string) string {
	return ownPath.ReplaceAllString(check, "${1}PYTHONPATH='"+dir+"':")
}
