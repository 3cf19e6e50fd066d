package project

import (
	"cmp"
	"encoding/json"
	"strings"
)

func node(f folder) guess {
	if !f.has("package.json") {
		return guess{}
	}
	var own, root struct {
		Scripts        struct{ Test string }
		Engines, Volta struct{ Node string }
		PackageManager string
	}
	_ = json.Unmarshal([]byte(f.text("package.json")), &own) // npm will say what is wrong with it
	_ = json.Unmarshal([]byte(folder{view: f.view}.text("package.json")), &root)
	const major = `^\s*v?(\d+)`
	engine := cmp.Or(own.Engines.Node, root.Engines.Node)
	found := guess{image: "node:" + cmp.Or(f.declared(".nvmrc", major), f.declared(".nvmrc", `^lts/([a-z]+)`), f.declared(".node-version", major), f.pinned("node|nodejs", `\d+`),
		first(major, own.Volta.Node), fitting(engine, "24", "22", "20", "18", "16", "14", "26"), first(`(\d+)`, engine), "lts")}

	manager, named := "npm", cmp.Or(own.PackageManager, root.PackageManager)
	// Corepack fetches the version that the project names. Node no longer comes with it.
	install := func(otherwise string) string {
		if named != "" {
			otherwise = "corepack"
		}
		return "npm install --global --force " + otherwise + " && "
	}
	switch {
	case f.sees("pnpm-lock.yaml"):
		version := cmp.Or(map[string]string{"5": "7", "6": "8"}[f.declared("pnpm-lock.yaml", `lockfileVersion: '?(\d+)`)], "10")
		manager, found.setup = "pnpm", install("pnpm@"+version)+"pnpm install --frozen-lockfile"
	case strings.HasPrefix(named, "pnpm@"):
		manager, found.setup = "pnpm", install("")+"pnpm install"
	case f.sees(".yarnrc.yml") || first(`^yarn@([2-9])`, named) != "":
		manager, found.setup = "yarn", install("yarn@1")+"yarn install --immutable"
	case f.sees("yarn.lock"):
		manager, found.setup = "yarn", install("yarn@1")+"yarn install --frozen-lockfile"
	case f.sees("package-lock.json") || f.has("npm-shrinkwrap.json"):
		found.setup = "npm ci"
	default:
		found.setup = "npm install --no-package-lock"
	}
	if test := own.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		found.check = manager + " test"
	}
	return found
}
