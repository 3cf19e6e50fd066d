// Package manifest knows the files in which projects declare their dependencies.
package manifest

import (
	"maps"
	"path"
	"slices"
	"strings"
)

var (
	nodeLocks   = []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"}
	gradleLocks = []string{"gradle.lockfile"}
)

// locks are the lock files of each manifest.
var locks = map[string][]string{
	"go.mod":  {"go.sum", "go.work.sum"},
	"go.work": {"go.work.sum"},

	"package.json":        nodeLocks,
	"pnpm-workspace.yaml": nodeLocks,
	".npmrc":              nil,
	".yarnrc.yml":         nil,

	"pyproject.toml":  {"uv.lock", "poetry.lock", "pdm.lock"},
	"Pipfile":         {"Pipfile.lock"},
	"setup.py":        nil,
	"setup.cfg":       nil,
	"environment.yml": nil,

	"Cargo.toml":    {"Cargo.lock"},
	"pom.xml":       nil,
	"Gemfile":       {"Gemfile.lock"},
	"composer.json": {"composer.lock"},

	"build.gradle":        gradleLocks,
	"build.gradle.kts":    gradleLocks,
	"libs.versions.toml":  gradleLocks,
	"settings.gradle":     nil,
	"settings.gradle.kts": nil,
}

var allLocks = slices.Concat(slices.Collect(maps.Values(locks))...)

// IsLock reports whether a path is a lock file.
func IsLock(name string) bool { return slices.Contains(allLocks, path.Base(name)) }

// Is reports whether a path is a manifest or a lock file.
func Is(name string) bool {
	dir, base := path.Split(name)
	if _, known := locks[base]; known || IsLock(base) {
		return true
	}
	return (strings.HasSuffix(base, ".txt") || strings.HasSuffix(base, ".in")) &&
		(strings.Contains(base, "requirements") || strings.HasPrefix(base, "constraints") || path.Base(dir) == "requirements")
}

// WithLocks adds the lock files of the manifests among paths: those that exist
// beside one or above it, and go.sum, which comes with the first dependency.
func WithLocks(paths []string, exists func(string) bool) []string {
	for _, name := range paths {
		for _, lock := range locks[path.Base(name)] {
			dir := path.Dir(name)
			for lock != "go.sum" && dir != "." && !exists(path.Join(dir, lock)) {
				dir = path.Dir(dir)
			}
			found := path.Join(dir, lock)
			if (lock == "go.sum" || exists(found)) && !slices.Contains(paths, found) {
				paths = append(paths, found)
			}
		}
	}
	return paths
}
