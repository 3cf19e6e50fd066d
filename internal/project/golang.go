package project

import (
	"cmp"
	"go/version"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

func marksGo(f folder) bool { return f.hasAny("go.mod", "go.work") }

func readGo(f folder) recipe {
	found := recipe{
		hasTests: f.hasOwn(isGoTest, marksGo),
		declares: func(dir string) bool { return f.has("go.work") && slices.Contains(f.goWorkUses(), dir) },
	}
	module, err := modfile.ParseLax("go.mod", []byte(f.text("go.mod")), nil)
	if err == nil && module.Module != nil {
		found.name = module.Module.Mod.Path
		found.needs = f.localGoModules(module)
	}

	goCommand, packages, versionFrom := "go", "./...", "go.mod"
	workspace := f.nearest("go.work")
	switch {
	case !f.has("go.mod"):
		packages, versionFrom = "$(go list -m -f '{{.Dir}}/...')", "go.work"
		found.hasTests = slices.ContainsFunc(f.files(), isGoTest)
		found.installsMembers = true
		found.covers = func(p *project) bool { return found.declares(p.dir) }
	case slices.Contains(workspace.goWorkUses(), f.dir):
		versionFrom = "go.work" // it is at least that of each module
	case workspace.has("go.work"):
		goCommand = "GOWORK=off go" // go refuses a module that the workspace above it does not list
	}
	found.image = f.goImage(versionFrom)
	found.setup = goCommand + " mod download && (" + goCommand + " test -exec true " + packages + " || true)"
	found.check = goCommand + " test " + packages
	return found
}

// goImage has the release that the project asks for, and at least the one that its go.mod or go.work needs.
func (f folder) goImage(versionFrom string) string {
	const toolchain = `(?m)^toolchain go(1\.\d+)`
	least := f.declared(versionFrom, `(?m)^go (1\.\d+)`)
	release := cmp.Or(f.declared(versionFrom, toolchain), f.declared("go.mod", toolchain), f.pinned("go|golang", `1\.\d+`), least, "1")
	return newerGoImage("golang:"+release, "golang:"+least)
}

func isGoTest(file string) bool { return strings.HasSuffix(file, "_test.go") }

// goWorkUses lists the modules of this folder's go.work.
func (f folder) goWorkUses() []string {
	work, err := modfile.ParseWork("go.work", []byte(f.text("go.work")), nil)
	if err != nil { // go will say what is wrong with it
		return nil
	}
	var dirs []string
	for _, use := range work.Use {
		dirs = append(dirs, path.Join(f.dir, use.Path))
	}
	return dirs
}

// localGoModules are the requirements that may come from the repository: in a workspace, or where they are replaced.
// Any other is downloaded, even if the repository holds its source.
func (f folder) localGoModules(module *modfile.File) []string {
	inWorkspace := slices.Contains(f.nearest("go.work").goWorkUses(), f.dir)
	replaced := map[string]bool{}
	strict, err := modfile.Parse("go.mod", []byte(f.text("go.mod")), nil) // the lax parser skips replacements
	if err == nil {
		for _, replace := range strict.Replace {
			replaced[replace.Old.Path] = modfile.IsDirectoryPath(replace.New.Path)
		}
	}
	var local []string
	for _, require := range module.Require {
		if inWorkspace || replaced[require.Mod.Path] {
			local = append(local, require.Mod.Path)
		}
	}
	return local
}

// newerGoImage gives other if both are Go's and it is the newer, and otherwise image. A release builds the modules of older ones.
func newerGoImage(image, other string) string {
	release, isGo := strings.CutPrefix(image, "golang:1.")
	otherRelease, otherIsGo := strings.CutPrefix(other, "golang:1.")
	if isGo && otherIsGo && version.Compare("go1."+otherRelease, "go1."+release) > 0 {
		return other
	}
	return image
}
