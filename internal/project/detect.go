package project

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/pelletier/go-toml/v2"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

// A guess is how a kind of project is usually built.
type guess struct {
	image, setup, check string
	env                 map[string]string
}

// A folder is the part of a repository that holds a project.
type folder struct {
	view *tree.View
	dir  string
}

// Detect guesses the image, setup and check from the files in a folder of the repository. It prefers a guess that has a check.
func Detect(files *tree.View, dir string) *pb.RunSpec {
	var found guess
	for _, detect := range []func(folder) guess{golang, rust, maven, gradle, python, node} {
		if g := detect(folder{files, dir}); found.image == "" || found.check == "" && g.check != "" {
			found = g
		}
	}
	spec := &pb.RunSpec{Environment: &pb.Environment{Image: cmp.Or(found.image, "debian:stable-slim"), Setup: found.setup, Env: found.env}}
	if found.check != "" {
		spec.Checks = []string{found.check}
	}
	return spec
}

func (f folder) has(name string) bool { return f.view.Has(path.Join(f.dir, name)) }

func (f folder) text(name string) string { return prose.Decoded(f.view.Text(path.Join(f.dir, name))) }

// nearest is the folder, this one or one above, that has a file. A monorepo keeps versions and lock files at its root.
func (f folder) nearest(name string) folder {
	for !f.has(name) && path.Clean(f.dir) != "." {
		f.dir = path.Dir(f.dir)
	}
	return f
}

func (f folder) sees(name string) bool { return f.nearest(name).has(name) }

// declared returns the first group that a pattern finds in the nearest file of a name, or "".
func (f folder) declared(name, pattern string) string {
	return first(pattern, f.nearest(name).text(name))
}

// pinned is a tool's version in the files of asdf and mise.
func (f folder) pinned(tool, version string) string {
	mise := `(?m)^(?:` + tool + `)\s*=\s*["'][a-z-]*(` + version + `)`
	return cmp.Or(f.declared(".tool-versions", `(?m)^(?:`+tool+`)\s+[a-z-]*(`+version+`)`),
		f.declared("mise.toml", mise), f.declared(".mise.toml", mise), f.declared(".config/mise.toml", mise))
}

func first(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// fitting is the first of some releases whose newest patch meets a range, or "".
func fitting(constraint string, releases ...string) string {
	wanted, err := semver.NewConstraint(constraint)
	for _, release := range releases {
		newest := release + strings.Repeat(".999", 2-strings.Count(release, "."))
		if err == nil && wanted.Check(semver.MustParse(newest)) {
			return release
		}
	}
	return ""
}

// Setup builds the tests too, where it can, so that no sandbox compiles the dependencies again.
// That it may fail is no fault of the environment: the task may be to fix the build.

func golang(f folder) guess {
	file, packages := "go.mod", "./..."
	if !f.has(file) {
		file, packages = "go.work", "$(go list -m -f '{{.Dir}}/...')"
	}
	if !f.has(file) {
		return guess{}
	}
	version := cmp.Or(f.declared(file, `(?m)^toolchain go(1\.\d+)`), f.pinned("go|golang", `1\.\d+`), f.declared(file, `(?m)^go (1\.\d+)`), "1")
	return guess{image: "golang:" + version, setup: "go mod download && (go test -exec true " + packages + " || true)", check: "go test " + packages}
}

func rust(f folder) guess {
	if !f.has("Cargo.toml") {
		return guess{}
	}
	const release = `(1\.\d+(?:\.\d+)?)`
	version := cmp.Or(f.declared("rust-toolchain.toml", `channel\s*=\s*["']`+release), f.declared("rust-toolchain", `(?m)(?:^|")`+release), f.pinned("rust", `1\.\d+`), "1")
	var manifest struct{ Workspace map[string]any }
	test := "cargo test --offline"
	if _ = toml.Unmarshal([]byte(f.text("Cargo.toml")), &manifest); manifest.Workspace != nil {
		test += " --workspace"
	}
	return guess{image: "rust:" + version, setup: "cargo fetch && (" + test + " --no-run || true)", check: test + " --no-fail-fast"}
}
