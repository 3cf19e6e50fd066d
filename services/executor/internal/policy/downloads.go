package policy

import (
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// runsDownload spots `curl … | sh`, `sh -c "$(curl …)"` and `bash <(curl …)`.
func runsDownload(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.BinaryCmd:
		return isPipe(node) && hasCall(node.X, downloads) && hasCall(node.Y, runsInput)
	case *syntax.CallExpr:
		return runs(words(node), readsScript) && hasCall(node, downloads)
	}
	return false
}

func downloads(name string, _ []string) bool { return name == "curl" || name == "wget" }

func readsScript(name string, _ []string) bool {
	return isShell(name) || name == "eval"
}

// runs reports whether a program, or one that it wraps, matches.
func runs(argv []string, matches func(name string, args []string) bool) bool {
	if len(argv) == 0 {
		return false
	}
	name, args := path.Base(argv[0]), argv[1:]
	if matches(name, args) {
		return true
	}
	return slices.ContainsFunc(wrapped(name, args, ""), func(inner []string) bool { return runs(inner, matches) })
}

func hasCall(within syntax.Node, matches func(name string, args []string) bool) bool {
	for node := range syntax.Preorder(within) {
		call, ok := node.(*syntax.CallExpr)
		if ok && runs(words(call), matches) {
			return true
		}
	}
	return false
}
