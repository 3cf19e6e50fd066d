package project

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/greenlight/greenlight/internal/tree"
)

type pyproject struct {
	Project struct {
		Name           string
		RequiresPython string         `toml:"requires-python"`
		Extras         map[string]any `toml:"optional-dependencies"`
	}
	Groups map[string]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry *struct{ Dependencies map[string]any }
	}
}

// forTests picks, of a project's extras or groups, the one that its tests need.
func forTests(has func(name string) bool) string {
	names := []string{"test", "tests", "testing", "dev", ""}
	return names[slices.IndexFunc(names, func(name string) bool { return name == "" || has(name) })]
}

func python(f folder) guess {
	var p pyproject
	_ = toml.Unmarshal([]byte(f.text("pyproject.toml")), &p) // the installer will say what is wrong with it
	isTest := regexp.MustCompile(`(^|/)test_[^/]*\.py$|_test\.py$`).MatchString
	hasTests := slices.ContainsFunc(f.view.Base.Paths(), func(name string) bool {
		return (f.dir == "" || tree.Within(name, f.dir)) && strings.HasSuffix(name, ".py") && isTest(name)
	})
	packaged := f.has("setup.py") || p.Project.Name != "" || p.Tool.Poetry != nil
	if !packaged && !f.has("requirements.txt") && (!hasTests || f.has("package.json")) {
		return guess{}
	}
	found := guess{image: "python:" + p.version(f), check: "python -m pytest -q"}
	if f.django() {
		found.check, hasTests = "python manage.py test", true
	}
	extra := forTests(func(name string) bool { return p.Project.Extras[name] != nil })
	group := forTests(func(name string) bool { return p.Groups[name] != nil })
	option := func(flag, value string) string {
		if value == "" {
			return ""
		}
		return " " + flag + " " + value
	}
	// Each installs the project as a link to its files, so that changes show at once.
	switch {
	case packaged && f.sees("uv.lock"):
		found.setup = "pip install uv && uv sync" + option("--extra", extra) + option("--group", group) + " && uv pip install --python $(uv python find) pytest"
		found.check = "uv run --no-sync " + found.check
	case f.has("poetry.lock") || p.Tool.Poetry != nil:
		found.setup = "pip install poetry && poetry install" + option("--extras", extra) + " && poetry run pip install pytest"
		found.check = "poetry run " + found.check
	default:
		found.setup = "pip install pytest" + requirements(f)
		if packaged {
			found.setup += " -e " + editable(f, extra)
		}
		if group != "" {
			found.setup = "pip install -U pip && " + found.setup + " --group " + group
		}
	}
	if !hasTests {
		found.check = ""
	}
	return found
}

// django reports whether the tests need Django's own runner, since pytest has no plugin to set it up.
func (f folder) django() bool {
	declared := f.text("pyproject.toml") + f.text("setup.cfg") + f.text("setup.py")
	for file := range strings.SplitSeq(requirements(f), " -r ") {
		declared += f.text(file)
	}
	return f.has("manage.py") && first(`(?i)(django)`, f.text("manage.py")+declared) != "" && first(`(?i)(pytest[-_]django)`, declared) == ""
}

func requirements(f folder) (options string) {
	name := forTests(func(name string) bool { return f.has("requirements/" + name + ".txt") })
	for _, file := range []string{
		"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "requirements-test.txt", "requirements_test.txt",
		"test-requirements.txt", "tests/requirements.txt", "requirements/" + name + ".txt",
	} {
		if f.has(file) {
			options += " -r " + file
		}
	}
	return options
}

func editable(f folder, extra string) string {
	_, older, _ := strings.Cut(f.text("setup.cfg")+f.text("setup.py"), "extras_require")
	extra = cmp.Or(extra, forTests(func(name string) bool { return first(`(?m)(["']`+name+`["']\s*:|^`+name+`\s*=)`, older) != "" }))
	if extra == "" {
		return "."
	}
	return "'.[" + extra + "]'"
}

func (p pyproject) version(f folder) string {
	constraint := cmp.Or(p.Project.RequiresPython, first(`python_requires\s*=\s*["']?([<>=!~][^"'\n]*)`, f.text("setup.cfg")+f.text("setup.py")))
	if p.Tool.Poetry != nil && constraint == "" {
		constraint, _ = p.Tool.Poetry.Dependencies["python"].(string)
	}
	// In the spelling of npm, which the library reads: ~=3.9 is ^3.9, and ~=3.9.1 is ~3.9.1.
	constraint = regexp.MustCompile(`~=\s*(\d+\.\d+\.)`).ReplaceAllString(constraint, "~$1")
	constraint = strings.NewReplacer("~=", "^", "==", "=").Replace(constraint)
	return cmp.Or(f.declared(".python-version", `(?m)^(3\.\d+)`), f.pinned("python", `3\.\d+`),
		fitting(constraint, "3.13", "3.14", "3.12", "3.11", "3.10", "3.9", "3.8"), first(`(3\.\d+(?:\.\d+)?)`, constraint), "3.13")
}
