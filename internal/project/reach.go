package project

import (
	"fmt"
	"path"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// The languages that detection can build and test. Java stands for all that Maven and Gradle compile.
const (
	languageGo     = "Go"
	languageRust   = "Rust"
	languageJava   = "Java"
	languagePython = "Python"
	languageNode   = "JavaScript"
	// anyLanguage is for code that a project of any language may compile, embed or run.
	anyLanguage = "*"
)

var languageOfExtension = byExtension(map[string]string{
	languageGo:     ".go",
	languageRust:   ".rs",
	languageJava:   ".java .kt .scala .groovy",
	languagePython: ".py .pyx",
	languageNode:   ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro",
	"Ruby":         ".rb",
	"PHP":          ".php",
	".NET":         ".cs .fs .vb",
	"Elixir":       ".ex .exs",
	"Swift":        ".swift",
	"Dart":         ".dart",
	"Haskell":      ".hs",
	"Zig":          ".zig",
	anyLanguage:    ".c .h .cc .cpp .cxx .hpp .m .mm .s .cu .sh .bash .pl .lua .sql .proto",
})

func byExtension(extensions map[string]string) map[string]string {
	languages := map[string]string{}
	for language, list := range extensions {
		for extension := range strings.FieldsSeq(list) {
			languages[extension] = language
		}
	}
	return languages
}

// Unreached picks, of some changed files, the code that no detected check reaches.
// It picks none if the checks were given, since whoever gave them has said what is enough.
func Unreached(spec *pb.RunSpec, changed []string) []string {
	detection := spec.GetDetection()
	if detection == nil {
		return nil
	}
	var unreached []string
	for _, file := range changed {
		language := languageOfExtension[strings.ToLower(path.Ext(file))]
		if language == "" {
			continue
		}
		if hasFolder(path.Dir(file), dataFolders) {
			language = anyLanguage
		}
		if detection.GetIncomplete() || !reached(detection, file, language) {
			unreached = append(unreached, file)
		}
	}
	return unreached
}

// reached reports whether the nearest project of a file's language has a check.
func reached(detection *pb.Detection, file, language string) bool {
	var nearest string
	for _, project := range slices.Backward(detection.GetProjects()) {
		folder := project.GetFolder()
		if !inside(file, folder) || language != anyLanguage && language != project.GetLanguage() {
			continue
		}
		if nearest != "" && folder != nearest {
			break
		}
		if project.GetCheck() > 0 {
			return language != languageGo || !skippedByGo(relative(path.Dir(file), folder))
		}
		nearest = folder // a project of another language may share it
	}
	return false
}

// skippedByGo reports whether the pattern ./... leaves out a folder of a module.
func skippedByGo(dir string) bool {
	return dir != "." && (strings.Contains("/"+dir, "/_") || strings.Contains("/"+dir, "/."))
}

// Uncovered says, in a line for each, which projects no detected check reaches and why.
func Uncovered(detection *pb.Detection) []string {
	if detection.GetIncomplete() {
		return []string{fmt.Sprintf("not known, as the repository has over %d projects", maxProjects)}
	}
	var lines []string
	for _, project := range detection.GetProjects() {
		if project.GetCheck() > 0 {
			continue
		}
		place := "in " + project.GetFolder()
		if project.GetFolder() == "." {
			place = "at the root"
		}
		lines = append(lines, fmt.Sprintf("the %s project %s: %s", project.GetLanguage(), place, project.GetUncovered()))
	}
	return lines
}

// Untouched reports whether a detected check, counted from 1, is only of further projects in which nothing has changed.
// standalone is set if those use no other part of the repository either, so that the change cannot bear on them.
func Untouched(spec *pb.RunSpec, check int, changed []string) (untouched, standalone bool) {
	workdir := path.Clean(spec.GetEnvironment().GetWorkdir())
	standalone = true
	for _, project := range spec.GetDetection().GetProjects() {
		if int(project.GetCheck()) != check {
			continue
		}
		touched := slices.ContainsFunc(changed, func(file string) bool { return inside(file, project.GetFolder()) })
		if touched || project.GetFolder() == workdir {
			return false, false
		}
		untouched = true
		standalone = standalone && project.GetStandalone()
	}
	return untouched, untouched && standalone
}
