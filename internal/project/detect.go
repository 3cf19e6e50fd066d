package project

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// A guess is how a kind of project is usually built.
type guess struct{ image, setup, check string }

// Detect guesses the image, setup and check from the files at a repository's root.
func Detect(files *tree.View) *pb.RunSpec {
	found := guess{image: "debian:stable-slim"}
	for _, detect := range []func(*tree.View) guess{golang, rust, python, node} {
		if g := detect(files); g.image != "" {
			found = g
			break
		}
	}
	spec := &pb.RunSpec{Environment: &pb.Environment{Image: found.image, Setup: found.setup}}
	if found.check != "" {
		spec.Checks = []string{found.check}
	}
	return spec
}

// declared returns the first group that a pattern finds in a file, or "".
func declared(files *tree.View, name, pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(strings.TrimPrefix(files.Text(name), "\uFEFF")); match != nil {
		return match[1]
	}
	return ""
}

func golang(files *tree.View) guess {
	if !files.Has("go.mod") {
		return guess{}
	}
	version := cmp.Or(declared(files, "go.mod", `(?m)^toolchain go(1\.\d+)`), declared(files, "go.mod", `(?m)^go (1\.\d+)`), "1")
	return guess{"golang:" + version, "go mod download", "go test ./..."}
}

func rust(files *tree.View) guess {
	if !files.Has("Cargo.toml") {
		return guess{}
	}
	return guess{"rust:" + cmp.Or(declared(files, "rust-toolchain.toml", `channel\s*=\s*"(1\.[\d.]+)"`), "1"), "cargo fetch", "cargo test --offline"}
}

func python(files *tree.View) guess {
	hasTests := slices.ContainsFunc(files.Base.Paths(), regexp.MustCompile(`(^|/)test_[^/]*\.py$|_test\.py$`).MatchString)
	packaged := files.Has("setup.py") || declared(files, "pyproject.toml", `(?m)^\[(project|tool\.poetry)\]`) != ""
	setup := "pip install pytest"
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if files.Has(name) {
			setup += " -r " + name
		}
	}
	if packaged {
		setup += " -e ." // editable, so that the checks test the changed code and no installed copy
	}
	if !packaged && !files.Has("requirements.txt") && (!hasTests || files.Has("package.json")) {
		return guess{}
	}
	found := guess{image: "python:" + cmp.Or(declared(files, ".python-version", `(?m)^(3\.\d+)`), "3.13"), setup: setup}
	if hasTests {
		found.check = "python -m pytest -q"
	}
	return found
}

func node(files *tree.View) guess {
	if !files.Has("package.json") {
		return guess{}
	}
	found := guess{image: "node:" + cmp.Or(declared(files, ".nvmrc", `^v?(\d+)`), declared(files, ".node-version", `^v?(\d+)`), "lts")}
	manager := "npm"
	switch {
	case files.Has("pnpm-lock.yaml"):
		manager, found.setup = "pnpm", "corepack enable && pnpm install --frozen-lockfile"
	case files.Has("yarn.lock"):
		manager, found.setup = "yarn", "yarn install --frozen-lockfile"
	case files.Has("package-lock.json"):
		found.setup = "npm ci"
	default:
		found.setup = "npm install"
	}
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(files.Text("package.json"), "\uFEFF")), &manifest) // npm will say what is wrong with it
	if test := manifest.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		found.check = manager + " test"
	}
	return found
}
