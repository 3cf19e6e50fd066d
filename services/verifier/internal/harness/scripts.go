package harness

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

var (
	// runsScript finds a program given by its path, and the script that an interpreter or make is given.
	runsScript = regexp.MustCompile(`(?m)(?:^|[;&|("'])[ \t@-]*(?:\w+=\S* +)*(?:exec +|[\w-]+ run +)?` +
		`(?:(?:sh|bash|zsh|source|\.|python[\d.]*|node|tsx|ruby|perl|make -f) +(?:-[\w-]+ +)*([\w./-]+)|([\w.-]*/[\w./-]+))`)
	entersFolder = regexp.MustCompile(`(?:\bcd|\bpushd| -C| --prefix| --directory| --cwd)[ =]+["']?([\w./-]+)`)
	packageRun   = regexp.MustCompile(`^(?:npm|pnpm|yarn) (?:run )?([\w:-]+)( .*)?$`)
)

func packageScripts(base *tree.View, dir string) map[string]string {
	var manifest struct{ Scripts map[string]string }
	text := prose.Decoded(base.Text(path.Join(dir, "package.json")))
	_ = json.Unmarshal([]byte(text), &manifest) // one that cannot be read runs nothing
	return manifest.Scripts
}

// Resolve gives what a check such as `npm test` stands for, and any other as it is.
func Resolve(base *tree.View, spec *pb.RunSpec, check string) string {
	match := packageRun.FindStringSubmatch(check)
	if match == nil {
		return check
	}
	name, arguments := match[1], match[2]
	scripts := packageScripts(base, spec.GetEnvironment().GetWorkdir())
	if scripts[name] == "" {
		return check
	}
	command := scripts[name] + arguments
	if after := scripts["post"+name]; after != "" {
		command += " && " + after
	}
	return command
}

// scriptsOf finds the files that the checks run, directly or through make, npm or one another, and all those commands.
// A name is looked for in every folder that its script, or one that leads to it, enters.
func scriptsOf(base *tree.View, spec *pb.RunSpec) (scripts map[string]bool, commands string) {
	environment := spec.GetEnvironment()
	finder := scriptFinder{base: base, seen: map[string]bool{}, scripts: map[string]bool{environment.GetDockerfile(): true}}
	given := append(slices.Clone(spec.GetChecks()), environment.GetSetup())
	finder.follow(givenCommands, strings.Join(given, "\n"), []string{path.Clean(environment.GetWorkdir())})
	return finder.scripts, finder.commands.String()
}

// givenCommands is the id of the checks and setup themselves, which are in no file.
const givenCommands = ""

type scriptFinder struct {
	base *tree.View
	// seen holds the ids of the texts that have been followed.
	seen     map[string]bool
	scripts  map[string]bool
	commands strings.Builder
}

// follow takes in some commands that may start in any of dirs, and all that they run.
func (f *scriptFinder) follow(id, text string, dirs []string) {
	if f.seen[id] {
		return
	}
	f.seen[id] = true
	f.commands.WriteString(text + "\n")
	dirs = f.withEntered(dirs, text)
	for _, dir := range dirs {
		if strings.Contains(text, "make") || strings.Contains(text, "MAKE") {
			f.followMakefiles(dir)
		}
		for name, script := range packageScripts(f.base, dir) {
			called := id == givenCommands && strings.Contains(text, name) || strings.Contains(text, "run "+name)
			if called || strings.Contains(name, "test") {
				f.follow(dir+"\n"+name, script, []string{dir})
			}
		}
		for _, match := range runsScript.FindAllStringSubmatch(text, -1) {
			name := path.Join(dir, match[1]+match[2])
			f.scripts[name] = true
			if isShell(name) && f.base.Has(name) {
				f.follow(name, f.base.Text(name), append(slices.Clip(dirs), path.Dir(name))) // as after `cd "$(dirname "$0")"`
			}
		}
	}
}

// followMakefiles takes in a folder's makefile, under each name that make looks for.
func (f *scriptFinder) followMakefiles(dir string) {
	for _, file := range []string{"GNUmakefile", "makefile", "Makefile"} {
		name := path.Join(dir, file)
		f.follow(name, f.base.Text(name), []string{dir})
	}
}

// withEntered adds to dirs the folders of the base that some commands may enter from them.
func (f *scriptFinder) withEntered(dirs []string, text string) []string {
	dirs = slices.Clone(dirs)
	for _, match := range entersFolder.FindAllStringSubmatch(text, -1) {
		for _, from := range dirs {
			dir := path.Join(from, match[1])
			exists := dir == "." || tree.AnyBelow(f.base.Base.Paths(), dir)
			if exists && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func isShell(name string) bool {
	return slices.Contains([]string{"", ".sh", ".bash", ".mk"}, path.Ext(name))
}
