package project

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

type packageJSON struct {
	Name           string
	Scripts        map[string]any
	Engines, Volta struct{ Node string }
	PackageManager string
	DevEngines     struct {
		PackageManager struct{ Name, Version string }
	}
	// Workspaces is a list of globs, or an object with such a list as its packages.
	Workspaces                                      json.RawMessage
	Dependencies, DevDependencies, PeerDependencies map[string]any
}

func (f folder) packageJSON() packageJSON {
	var manifest packageJSON
	_ = json.Unmarshal([]byte(f.text("package.json")), &manifest) // the package manager will say what is wrong with it
	return manifest
}

// testScript is "" for the placeholder that `npm init` writes.
func (p packageJSON) testScript() string {
	script, _ := p.Scripts["test"].(string)
	if strings.Contains(script, "no test specified") {
		return ""
	}
	return script
}

func (p packageJSON) dependencies() []string {
	var names []string
	for _, group := range []map[string]any{p.Dependencies, p.DevDependencies, p.PeerDependencies} {
		names = slices.AppendSeq(names, maps.Keys(group))
	}
	return names
}

// marksNode passes over a package.json further down that only says how to load the files beside it.
func marksNode(f folder) bool {
	if f.has("pnpm-workspace.yaml") {
		return true
	}
	if !f.has("package.json") {
		return false
	}
	manifest := f.packageJSON()
	return f.dir == "." || manifest.Name != "" || len(manifest.Scripts)+len(manifest.dependencies())+len(manifest.Workspaces) > 0
}

// nodeMembers gives the test for whether this folder's workspace lists another folder.
func (f folder) nodeMembers() func(dir string) bool {
	var listed struct{ Packages []string }
	if f.has("pnpm-workspace.yaml") {
		_ = yaml.Unmarshal([]byte(f.text("pnpm-workspace.yaml")), &listed)
	} else {
		workspaces := f.packageJSON().Workspaces
		if err := json.Unmarshal(workspaces, &listed.Packages); err != nil {
			_ = json.Unmarshal(workspaces, &listed)
		}
	}
	var included, excluded []string
	for _, glob := range listed.Packages {
		if negated, isNegated := strings.CutPrefix(glob, "!"); isNegated {
			excluded = append(excluded, negated)
		} else {
			included = append(included, glob)
		}
	}
	return func(dir string) bool { return f.matches(included, dir) && !f.matches(excluded, dir) }
}

var (
	// runsMembers matches a script that has each member run its own, and picksMembers one that chooses among them.
	runsMembers = regexp.MustCompile(`\b(turbo|lerna|nx run-many|workspaces (foreach|run))\b|\s(--workspaces|-ws)\b` +
		`|\bpnpm\b[^&|;]*\s(-r|--recursive|recursive)\b|--filter[ =]["']?\*["']?(\s|$)`)
	picksMembers = regexp.MustCompile(`\s(--filter|-F|--scope|--ignore|--include|--exclude|--projects|--since|--affected)` +
		`([ =]+["']?[^*\s"']|\s*$)`)
	// onlyForwards matches a script that does no more than run those of members that it names.
	onlyForwards = regexp.MustCompile(`^((npm|pnpm|yarn|bun)\b[^&|;]*` +
		`\s(-w|--workspace|workspace|--filter|-F|--prefix|--cwd|-C)[ =][^&|;]*(&& *|$))+$`)
	bunTest = regexp.MustCompile(`[._](test|spec)\.[cm]?[jt]sx?$`)
)

func readNode(f folder) recipe {
	manifest := f.packageJSON()
	manager := f.packageManager()
	found := recipe{
		image:           "node:" + f.nodeRelease(),
		setup:           manager.setup(),
		name:            manifest.Name,
		needs:           manifest.dependencies(),
		declares:        f.nodeMembers(),
		installsMembers: true,
	}
	script := manifest.testScript()
	switch {
	case script != "" && manager.name == "bun":
		found.check = "bun run test" // `bun test` would pass over the script
	case script != "":
		found.check = manager.name + " test"
	case manager.name == "bun" && f.hasOwn(bunTest.MatchString, marksNode):
		found.check = "bun test"
	}
	found.hasTests = found.check != ""

	delegates, forwards := runsMembers.MatchString(script), onlyForwards.MatchString(script)
	found.covers = func(member *project) bool {
		if !found.declares(member.dir) {
			return false
		}
		hasScript := member.packageJSON().testScript() != ""
		if delegates {
			return hasScript && !picksMembers.MatchString(script)
		}
		return !hasScript && !forwards // the root's runner is all that can test it
	}
	return found
}

func (f folder) nodeRelease() string {
	const major = `^\s*v?(\d+)`
	own, root := f.packageJSON(), f.at(".").packageJSON()
	engine := cmp.Or(own.Engines.Node, root.Engines.Node)
	return cmp.Or(
		f.declared(".nvmrc", major),
		f.declared(".nvmrc", `^lts/([a-z]+)`),
		f.declared(".node-version", major),
		f.pinned("node|nodejs", `\d+`),
		first(major, cmp.Or(own.Volta.Node, root.Volta.Node)),
		fitting(engine, "24", "22", "20", "18", "16", "14", "26"),
		first(`(\d+)`, engine),
		"lts",
	)
}
