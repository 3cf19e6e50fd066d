package project

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type pyproject struct {
	Project struct {
		Name           string
		RequiresPython string `toml:"requires-python"`
		Dependencies   []string
		Extras         map[string]any `toml:"optional-dependencies"`
	}
	Groups map[string]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry *struct{ Dependencies map[string]any }
		UV     struct {
			Workspace *struct{ Members, Exclude []string }
		}
	}
}

func (f folder) pyproject() pyproject {
	manifest, known := f.pyprojects[f.dir]
	if !known {
		_ = toml.Unmarshal([]byte(f.text("pyproject.toml")), &manifest) // the installer will say what is wrong with it
		f.pyprojects[f.dir] = manifest
	}
	return manifest
}

// packaged reports whether the folder can be installed. A setup.py inside a package is one of its modules.
func (f folder) packaged() bool {
	if f.has("setup.py") && (f.dir == "." || !f.has("__init__.py")) {
		return true
	}
	if !f.has("pyproject.toml") {
		return false
	}
	manifest := f.pyproject()
	return manifest.Project.Name != "" || manifest.Tool.Poetry != nil
}

func marksPython(f folder) bool {
	if f.packaged() || f.hasAny("uv.lock", "Pipfile") || f.has("pyproject.toml") && f.pyproject().Tool.UV.Workspace != nil {
		return true
	}
	// The tests and the documentation of a project often have requirements of their own.
	return f.has("requirements.txt") && !hasFolder(f.dir, []string{"test", "tests", "doc", "docs", "requirements"})
}

var pythonTest = regexp.MustCompile(`(^|/)test_[^/]*\.py$|_test\.py$`)

func isPythonTest(file string) bool {
	return strings.HasSuffix(file, ".py") && pythonTest.MatchString(file)
}

// hasLooseTests reports whether a folder with no manifest is a Python project all the same.
func hasLooseTests(f folder) bool {
	return !f.has("package.json") && f.hasOwn(isPythonTest, marksPython)
}

// uvMembers gives the test for whether this folder's uv workspace lists another folder.
func (f folder) uvMembers() func(dir string) bool {
	workspace := f.pyproject().Tool.UV.Workspace
	return func(dir string) bool {
		return workspace != nil && f.matches(workspace.Members, dir) && !f.matches(workspace.Exclude, dir)
	}
}

func readPython(f folder) recipe {
	manifest := f.pyproject()
	setup, run := f.pythonInstaller()
	found := recipe{
		image:           "python:" + f.pythonRelease(),
		setup:           setup,
		name:            distribution(manifest.Project.Name),
		declares:        f.uvMembers(),
		installsMembers: true,
	}
	for _, requirement := range manifest.Project.Dependencies {
		found.needs = append(found.needs, distribution(requirement))
	}
	if f.django() {
		found.check, found.hasTests = run+"python manage.py test", true
		return found
	}

	// Members often name their tests alike, which one run of pytest cannot take, unless the root's settings have seen to it.
	paths := f.testPaths()
	together := len(paths) > 0 || f.has("conftest.py")
	collects := func(dir string) bool {
		overlaps := func(glob string) bool { return overlap(glob, relative(dir, f.dir)) }
		return (together || !found.declares(dir)) && (len(paths) == 0 || slices.ContainsFunc(paths, overlaps))
	}
	found.covers = func(p *project) bool {
		if p.hasTests {
			return collects(p.dir)
		}
		return found.declares(p.dir) // the root's tests are all that can test it
	}
	found.hasTests = f.hasOwn(isPythonTest, func(below folder) bool { return marksPython(below) && !collects(below.dir) })
	if found.hasTests {
		found.check, found.leaveOut = run+"python -m pytest -q", "--ignore="
	}
	return found
}

// distribution is the name in a requirement, in the one spelling that installers compare.
func distribution(requirement string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(first(`^\s*([\w.-]+)`, requirement)))
}

// testPaths are the globs to which the project confines pytest.
func (f folder) testPaths() []string {
	var manifest struct {
		Tool struct {
			Pytest struct {
				Testpaths any
				Options   struct{ Testpaths any } `toml:"ini_options"`
			}
		}
	}
	_ = toml.Unmarshal([]byte(f.text("pyproject.toml")), &manifest)
	ini := f.text("pytest.ini") + "\n" + f.text("tox.ini") + "\n" + f.text("setup.cfg")
	paths := strings.Fields(first(`(?m)^testpaths\s*=(.*(?:\n[ \t]+.*)*)`, ini))
	for _, setting := range []any{manifest.Tool.Pytest.Testpaths, manifest.Tool.Pytest.Options.Testpaths} {
		entries, isList := setting.([]any)
		if !isList {
			entries = []any{setting}
		}
		for _, entry := range entries {
			text, _ := entry.(string)
			paths = append(paths, strings.Fields(text)...)
		}
	}
	return paths
}

// overlap reports whether a glob names a folder, one above it, or something in it.
func overlap(glob, dir string) bool {
	parts, names := strings.Split(path.Clean(glob), "/"), strings.Split(dir, "/")
	for i, part := range parts[:min(len(parts), len(names))] {
		if part == "." || part == "**" {
			return true
		}
		if matched, _ := path.Match(part, names[i]); !matched {
			return false
		}
	}
	return true
}

// django reports whether the tests need Django's own runner, since pytest has no plugin to set it up.
func (f folder) django() bool {
	if !f.has("manage.py") {
		return false
	}
	declared := f.text("pyproject.toml") + f.text("setup.cfg") + f.text("setup.py")
	for _, file := range f.requirementFiles() {
		declared += f.text(file)
	}
	usesDjango := first(`(?i)(django)`, f.text("manage.py")+declared) != ""
	hasPlugin := first(`(?i)(pytest[-_]django)`, declared) != ""
	return usesDjango && !hasPlugin
}

func (f folder) pythonRelease() string {
	manifest := f.pyproject()
	fromSetup := first(`python_requires\s*=\s*["']?([<>=!~][^"'\n]*)`, f.text("setup.cfg")+f.text("setup.py"))
	constraint := cmp.Or(manifest.Project.RequiresPython, fromSetup)
	if manifest.Tool.Poetry != nil && constraint == "" {
		constraint, _ = manifest.Tool.Poetry.Dependencies["python"].(string)
	}
	// In the spelling of npm, which the library reads: ~=3.9 is ^3.9, and ~=3.9.1 is ~3.9.1.
	constraint = regexp.MustCompile(`~=\s*(\d+\.\d+\.)`).ReplaceAllString(constraint, "~$1")
	constraint = strings.NewReplacer("~=", "^", "==", "=").Replace(constraint)
	return cmp.Or(
		f.declared(".python-version", `(?m)^(3\.\d+)`),
		f.pinned("python", `3\.\d+`),
		fitting(constraint, "3.13", "3.14", "3.12", "3.11", "3.10", "3.9", "3.8"),
		first(`(3\.\d+(?:\.\d+)?)`, constraint),
		"3.13",
	)
}
