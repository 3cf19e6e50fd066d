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

	// Corepack fetches the version that the project names. Node no longer comes with it.
	const corepack = "npm install --global --force corepack && "
	manager, named := "npm", cmp.Or(own.PackageManager, root.PackageManager)
	switch {
	case f.sees("pnpm-lock.yaml") || strings.HasPrefix(named, "pnpm@"):
		manager, found.setup = "pnpm", corepack+"pnpm install --no-frozen-lockfile"
		if f.sees("pnpm-lock.yaml") {
			found.setup = corepack + "pnpm install --frozen-lockfile"
		}
	case f.sees(".yarnrc.yml") || first(`^yarn@([2-9])`, named) != "":
		manager, found.setup = "yarn", corepack+"yarn install --immutable"
	case f.sees("yarn.lock"):
		manager, found.setup = "yarn", corepack+"yarn install --frozen-lockfile"
	case f.sees("package-lock.json") || f.has("npm-shrinkwrap.json"):
		found.setup = "npm ci"
	default:
		found.setup = "npm install --no-package-lock"
	}
	if manager != "npm" {
		found.env = map[string]string{"COREPACK_ENABLE_AUTO_PIN": "0"}
	}
	if test := own.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		found.check = manager + " test"
	}
	return found
}
