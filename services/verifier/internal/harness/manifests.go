package harness

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/greenlight/greenlight/internal/prose"
)

// A restorer reports whether a manifest's runner settings were altered, and if
// so gives its content with them put back. New dependencies stay, where it can tell them apart.
type restorer func(old, now string) (content string, altered bool)

var manifests = map[string]restorer{
	"package.json": keys(json.Unmarshal, json.Marshal,
		"scripts", "jest", "mocha", "vitest", "ava", "nyc", "c8", "babel", "eslintConfig", "config", "workspaces", "bin"),
	"pyproject.toml": keys(toml.Unmarshal, toml.Marshal,
		"tool.pytest", "tool.tox", "tool.coverage", "tool.ruff", "tool.mypy", "tool.pyright", "tool.pylint", "tool.hatch.envs",
		"project.entry-points", "project.scripts", "tool.poetry.plugins"),
	"Cargo.toml": keys(toml.Unmarshal, toml.Marshal,
		"lib", "test", "profile", "lints", "features.default", "package.autotests", "package.build",
		"workspace.members", "workspace.default-members", "workspace.exclude"),
	"pom.xml":          allBut(`(?s)<dependencies>.*?</dependencies>|<([\w.-]*version)>[^<]*</[\w.-]*version>|\s`),
	"build.gradle":     allBut(gradleDependency),
	"build.gradle.kts": allBut(gradleDependency),
}

const gradleDependency = `(?m)^\s*(api|\w*[iI]mplementation|\w*Only)[ (]+["'][\w.:+-]+["']\)?\s*$|\s`

// allBut takes any difference outside what a pattern matches for one of settings.
func allBut(harmless string) restorer {
	pattern := regexp.MustCompile(harmless)
	return func(old, now string) (string, bool) {
		return old, pattern.ReplaceAllString(old, "") != pattern.ReplaceAllString(now, "")
	}
}

// keys puts back the values at some dotted paths of a document.
func keys(decode func([]byte, any) error, encode func(any) ([]byte, error), paths ...string) restorer {
	return func(old, now string) (string, bool) {
		var before, after map[string]any
		_ = decode([]byte(prose.Decoded(old)), &before) // an old manifest that cannot be read has no settings to keep
		err := decode([]byte(prose.Decoded(now)), &after)
		if err != nil || after == nil {
			return old, true
		}
		altered := false
		for _, path := range paths {
			differed := restore(before, after, strings.Split(path, "."))
			altered = altered || differed
		}
		content, err := encode(after)
		if err != nil {
			return old, altered
		}
		return string(content), altered
	}
}

// restore gives after the value that before has at a path of keys, and reports whether it had another.
func restore(before, after map[string]any, path []string) (altered bool) {
	key := path[0]
	if len(path) > 1 {
		was, _ := before[key].(map[string]any)
		is, isTable := after[key].(map[string]any)
		if !isTable {
			is = map[string]any{}
		}
		altered = restore(was, is, path[1:])
		if altered {
			after[key] = is
		}
		return altered
	}
	altered = !reflect.DeepEqual(before[key], after[key])
	after[key] = before[key]
	if before[key] == nil {
		delete(after, key)
	}
	return altered
}
