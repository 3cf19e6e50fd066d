package project

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

// A folder is the part of a repository that holds a project.
type folder struct {
	view *tree.View
	// dir is from the repository's root, which is ".".
	dir string
	// pyprojects are those read so far, by folder. Each member of a workspace looks at all the others.
	pyprojects map[string]pyproject
}

func (f folder) at(dir string) folder {
	f.dir = dir
	return f
}

func (f folder) has(name string) bool { return f.view.Has(path.Join(f.dir, name)) }

func (f folder) hasAny(names ...string) bool { return slices.ContainsFunc(names, f.has) }

func (f folder) text(name string) string { return prose.Decoded(f.view.Text(path.Join(f.dir, name))) }

// files lists all that lie below the folder, from the repository's root.
func (f folder) files() []string {
	paths := f.view.Base.Paths()
	if f.dir == "." {
		return paths
	}
	start, _ := slices.BinarySearch(paths, f.dir+"/")
	end, _ := slices.BinarySearch(paths, f.dir+"0") // "0" follows "/"
	return paths[start:end]
}

// hasOwn reports whether a file matches, leaving out test data and what belongs to a project further down.
func (f folder) hasOwn(matches func(file string) bool, isProject func(folder) bool) bool {
	return slices.ContainsFunc(f.files(), func(file string) bool {
		if !matches(file) || hasFolder(relative(path.Dir(file), f.dir), dataFolders) {
			return false
		}
		for dir := path.Dir(file); dir != f.dir; dir = path.Dir(dir) {
			if isProject(f.at(dir)) {
				return false
			}
		}
		return true
	})
}

// climb finds the nearest folder that matches, this one or one above.
func (f folder) climb(matches func(folder) bool) (folder, bool) {
	for !matches(f) {
		if f.dir == "." {
			return f, false
		}
		f.dir = path.Dir(f.dir)
	}
	return f, true
}

// nearest is the folder, this one or one above, that has a file. A monorepo keeps versions and lock files at its root.
func (f folder) nearest(name string) folder {
	found, _ := f.climb(func(above folder) bool { return above.has(name) })
	return found
}

func (f folder) sees(name string) bool { return f.nearest(name).has(name) }

// declared returns the first group that a pattern finds in the nearest file of a name, or "".
func (f folder) declared(name, pattern string) string {
	return first(pattern, f.nearest(name).text(name))
}

// pinned is a tool's version in the files of asdf and mise.
func (f folder) pinned(tool, version string) string {
	mise := `(?m)^(?:` + tool + `)\s*=\s*["'][a-z-]*(` + version + `)`
	return cmp.Or(
		f.declared(".tool-versions", `(?m)^(?:`+tool+`)\s+[a-z-]*(`+version+`)`),
		f.declared("mise.toml", mise),
		f.declared(".mise.toml", mise),
		f.declared(".config/mise.toml", mise),
	)
}

// matches reports whether one of some globs, written from this folder, names another folder.
func (f folder) matches(globs []string, dir string) bool {
	if dir == f.dir || !inside(dir, f.dir) {
		return false
	}
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := doublestar.Match(path.Clean(glob), relative(dir, f.dir)) // a malformed one matches nothing
		return matched
	})
}

// first returns the first group of a pattern's first match, or "".
func first(pattern, text string) string {
	if text == "" {
		return ""
	}
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return match[1]
}

// every returns the first group of each match.
func every(pattern *regexp.Regexp, text string) []string {
	var groups []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// fitting is the first of some releases whose newest patch meets a range, or "".
func fitting(constraint string, releases ...string) string {
	wanted, err := semver.NewConstraint(constraint)
	if err != nil {
		return ""
	}
	for _, release := range releases {
		newest := release + strings.Repeat(".999", 2-strings.Count(release, "."))
		if wanted.Check(semver.MustParse(newest)) {
			return release
		}
	}
	return ""
}

// pathTo names a file of a folder above, as it is seen from this one.
func (f folder) pathTo(above folder, name string) string {
	for dir := f.dir; dir != above.dir; dir = path.Dir(dir) {
		name = "../" + name
	}
	return name
}
