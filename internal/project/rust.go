package project

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	cargoPath = regexp.MustCompile(`\bpath\s*=\s*["']([^"']+)`)
	// rustTest matches a test's attribute, a test module's, and the fence of an example in documentation.
	rustTest = regexp.MustCompile(`#\[(\w+::)*\w*test\b|#\[cfg\(test\)\]|//[/!] *` + "```")
)

func readCargo(f folder) recipe {
	var manifest struct {
		Workspace *struct{ Members, Exclude []string }
	}
	_ = toml.Unmarshal([]byte(f.text("Cargo.toml")), &manifest) // cargo will say what is wrong with it

	holdsTest := func(file string) bool {
		return strings.HasSuffix(file, ".rs") && rustTest.MatchString(f.view.Text(file))
	}
	found := recipe{image: "rust:" + f.rustRelease(), name: f.dir}
	for _, dependency := range every(cargoPath, f.text("Cargo.toml")) {
		found.needs = append(found.needs, path.Join(f.dir, dependency))
	}
	test := "cargo test --offline"
	if workspace := manifest.Workspace; workspace != nil {
		test += " --workspace"
		found.declares = func(dir string) bool {
			return f.matches(workspace.Members, dir) && !f.matches(workspace.Exclude, dir)
		}
		found.covers = func(p *project) bool { return found.declares(p.dir) }
		found.installsMembers = true
		found.hasTests = f.hasOwn(holdsTest, func(folder) bool { return false })
	} else {
		found.hasTests = f.hasOwn(holdsTest, markedBy("Cargo.toml"))
	}
	found.setup = "cargo fetch && (" + test + " --no-run || true)"
	found.check = test + " --no-fail-fast"
	return found
}

func (f folder) rustRelease() string {
	const release = `(1\.\d+(?:\.\d+)?)`
	return cmp.Or(
		f.declared("rust-toolchain.toml", `channel\s*=\s*["']`+release),
		f.declared("rust-toolchain", `(?m)(?:^|")`+release),
		f.pinned("rust", `1\.\d+`),
		"1",
	)
}
