package project

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// pythonInstaller gives the setup, and what comes before a command that needs its packages.
// Each installs the project as a link to its files, so that changes show at once.
func (f folder) pythonInstaller() (setup, run string) {
	manifest := f.pyproject()
	extra, group := manifest.testExtra(), manifest.testGroup()
	workspace, inWorkspace := f.climb(func(above folder) bool { return above.uvMembers()(f.dir) })
	if manifest.Tool.UV.Workspace != nil {
		workspace, inWorkspace = f, true
	}
	switch {
	case inWorkspace:
		return uvSetup(" --all-packages" + workspace.uvTestOptions()), "uv run --no-sync "
	case manifest.Project.Name != "" && f.sees("uv.lock"):
		return uvSetup(option("--extra", extra) + option("--group", group)), "uv run --no-sync "
	case f.has("poetry.lock") || manifest.Tool.Poetry != nil:
		return "pip install poetry && poetry install" + option("--extras", extra) + " && poetry run pip install pytest", "poetry run "
	case f.has("pdm.lock"):
		return "pip install pdm && pdm install" + option("--group", extra) +
			" && pdm run python -m ensurepip && pdm run python -m pip install pytest", "pdm run "
	case f.has("Pipfile") && !f.has("requirements.txt") && !f.packaged():
		return "pip install pipenv && pipenv install --dev --system" + f.pipenvLock() + " && pip install pytest", ""
	}
	setup = "pip install pytest"
	for _, file := range f.requirementFiles() {
		setup += " -r " + file
	}
	if f.packaged() {
		setup += " -e " + f.editable(extra)
	}
	if group != "" {
		setup = "pip install -U pip && " + setup + " --group " + group
	}
	return setup, ""
}

func uvSetup(options string) string {
	return "pip install uv && uv sync" + options + " && uv pip install --python $(uv python find) pytest"
}

// uvTestOptions asks for the extras and groups that the tests of a workspace and of each member need.
func (f folder) uvTestOptions() string {
	isMember := f.uvMembers()
	var options []string
	for _, file := range f.files() {
		dir := path.Dir(file)
		if path.Base(file) != "pyproject.toml" || dir != f.dir && !isMember(dir) {
			continue
		}
		manifest := f.at(dir).pyproject()
		options = append(options, option("--extra", manifest.testExtra()), option("--group", manifest.testGroup()))
	}
	slices.Sort(options)
	return strings.Join(slices.Compact(options), "")
}

func (f folder) pipenvLock() string {
	if f.has("Pipfile.lock") {
		return " --ignore-pipfile"
	}
	return " --skip-lock"
}

func option(flag, value string) string {
	if value == "" {
		return ""
	}
	return " " + flag + " " + value
}

// forTests picks, of a project's extras or groups, the one that its tests need.
func forTests(has func(name string) bool) string {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if has(name) {
			return name
		}
	}
	return ""
}

func (p pyproject) testExtra() string {
	return forTests(func(name string) bool { return p.Project.Extras[name] != nil })
}

func (p pyproject) testGroup() string {
	return forTests(func(name string) bool { return p.Groups[name] != nil })
}

// requirementFiles are those of the project and of its tests.
func (f folder) requirementFiles() []string {
	name := forTests(func(name string) bool { return f.has("requirements/" + name + ".txt") })
	usual := []string{
		"requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
		"requirements-test.txt", "requirements_test.txt", "test-requirements.txt",
		"tests/requirements.txt", "requirements/" + name + ".txt",
	}
	return slices.DeleteFunc(usual, func(file string) bool { return !f.has(file) })
}

// editable is the argument of `pip install -e`. With no extra from pyproject.toml, it looks for one in the files of setuptools.
func (f folder) editable(extra string) string {
	_, extras, _ := strings.Cut(f.text("setup.cfg")+f.text("setup.py"), "extras_require")
	hasExtra := func(name string) bool { return first(`(?m)(["']`+name+`["']\s*:|^`+name+`\s*=)`, extras) != "" }
	extra = cmp.Or(extra, forTests(hasExtra))
	if extra == "" {
		return "."
	}
	return "'.[" + extra + "]'"
}
