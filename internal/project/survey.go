package project

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/internal/tree"
)

// A toolchain is a kind of project. Projects of one toolchain can share an image.
type toolchain struct {
	language string
	// marks reports whether a folder holds such a project.
	marks func(folder) bool
	// read is nil if detection knows no way to test it.
	read func(folder) recipe
}

// toolchains are in order of preference, for a folder that holds several projects.
var toolchains = []*toolchain{
	{languageGo, marksGo, readGo},
	{languageRust, markedBy("Cargo.toml"), readCargo},
	{languageJava, markedBy("pom.xml"), readMaven},
	{languageJava, markedBy(gradleFiles...), readGradle},
	pythonToolchain,
	{languageNode, marksNode, readNode},
	{languageNode, markedBy("deno.json", "deno.jsonc"), nil},
	{languageJava, markedBy("build.sbt"), nil},
	{"Ruby", markedBy("Gemfile"), nil},
	{"PHP", markedBy("composer.json"), nil},
	{"Elixir", markedBy("mix.exs"), nil},
	{"Swift", markedBy("Package.swift"), nil},
	{"Dart", markedBy("pubspec.yaml"), nil},
}

var pythonToolchain = &toolchain{languagePython, marksPython, readPython}

func markedBy(names ...string) func(folder) bool {
	return func(f folder) bool { return f.hasAny(names...) }
}

// A recipe is how one project is built and tested. Its commands run in the project's folder.
//
// Setup builds the tests too, where it can, so that no sandbox compiles the dependencies again.
// That this may fail is no fault of the environment: the task may be to fix the build.
type recipe struct {
	image, setup string
	env          map[string]string
	// check is empty if there is nothing to run. It may be set for a project without tests, as it compiles the code.
	check    string
	hasTests bool
	// name is what other projects call this one, which may be its folder. needs are the names of those that it uses.
	name  string
	needs []string
	// declares reports whether the project lists a folder as a member of its workspace. It may be nil.
	declares func(dir string) bool
	// installsMembers is set if setup serves those members too.
	installsMembers bool
	// covers reports whether the check also tests a project further down. It may be nil.
	covers func(*project) bool
	// leaveOut is the option that keeps the check out of a folder with a check of its own, where it would go in.
	leaveOut string
}

// A project is one that was found in the repository.
type project struct {
	folder
	recipe
	toolchain *toolchain
	// workspace is the project that lists this one as a member, if any does.
	workspace *project
	// above are the projects of the same toolchain that hold this one, innermost first.
	above []*project

	// checkNumber counts from 1. While it is zero, uncovered says why.
	checkNumber int
	uncovered   string
}

// uses reports whether p depends on another project.
func (p *project) uses(other *project) bool {
	return other != p && other.toolchain == p.toolchain && other.name != "" && slices.Contains(p.needs, other.name)
}

// maxProjects keeps a run's state small, as the list of projects is part of it.
const maxProjects = 500

// survey finds the projects of a repository, outermost first, and reports whether those are all.
func survey(view *tree.View, workdir string) (projects []*project, complete bool) {
	root := folder{view: view, dir: ".", pyprojects: map[string]pyproject{}}
	for _, dir := range foldersOf(view, workdir) {
		here := root.at(dir)
		for _, kind := range toolchains {
			marked := kind.marks(here) || kind == pythonToolchain && dir == workdir && hasLooseTests(here)
			if !marked {
				continue
			}
			found := place(here, kind, projects)
			if found.workspace == nil && !inside(workdir, dir) && hasFolder(dir, dataFolders) {
				continue
			}
			if len(projects) >= maxProjects && dir != workdir {
				return projects, false
			}
			if kind.read != nil {
				found.recipe = kind.read(here)
			}
			projects = append(projects, found)
		}
	}
	return projects, true
}

// foldersOf lists the folders that hold a file. Each comes after those above it, and the way to workdir comes first.
func foldersOf(view *tree.View, workdir string) []string {
	seen := map[string]bool{workdir: true}
	for _, file := range view.Base.Paths() {
		seen[path.Dir(file)] = true
	}
	rank := func(dir string) int {
		if inside(workdir, dir) {
			return 0
		}
		return 1 + strings.Count(dir, "/")
	}
	delete(seen, ".")
	dirs := slices.DeleteFunc(slices.Collect(maps.Keys(seen)), func(dir string) bool { return tree.CheckPath(dir) != nil })
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b)) })
	return append([]string{"."}, dirs...)
}

// place relates a new project to those found before it.
func place(here folder, kind *toolchain, earlier []*project) *project {
	found := &project{folder: here, toolchain: kind}
	for _, other := range slices.Backward(earlier) {
		if other.toolchain != kind || !inside(here.dir, other.dir) {
			continue
		}
		found.above = append(found.above, other)
		if found.workspace == nil && other.declares != nil && other.declares(here.dir) {
			found.workspace = other
		}
	}
	return found
}
