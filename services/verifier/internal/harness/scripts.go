package harness

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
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
	_ = json.Unmarshal([]byte(base.Text(path.Join(dir, "package.json"))), &manifest)
	return manifest.Scripts
}

// Resolve gives what a check such as `npm test` stands for, and any other as it is.
func Resolve(base *tree.View, spec *pb.RunSpec, check string) string {
	match := packageRun.FindStringSubmatch(check)
	if match == nil {
		return check
	}
	scripts := packageScripts(base, spec.GetEnvironment().GetWorkdir())
	command := cmp.Or(scripts[match[1]], check) + match[2]
	if after := scripts["post"+match[1]]; after != "" {
		command += " && " + after
	}
	return command
}

// scriptsOf finds the files that the checks run, directly or through make, npm or one another, and all those commands.
// A name is looked for in every folder that its script, or one that leads to it, enters.
func scriptsOf(base *tree.View, spec *pb.RunSpec) (scripts map[string]bool, commands string) {
	scripts = map[string]bool{spec.GetEnvironment().GetDockerfile(): true}
	seen := map[string]bool{}
	var follow func(id, text string, dirs []string)
	follow = func(id, text string, dirs []string) {
		if seen[id] {
			return
		}
		seen[id] = true
		commands += text + "\n"
		dirs = slices.Clone(dirs)
		for _, match := range entersFolder.FindAllStringSubmatch(text, -1) {
			for _, from := range dirs {
				dir := path.Join(from, match[1])
				if !slices.Contains(dirs, dir) && (dir == "." || tree.AnyBelow(base.Base.Paths(), dir)) {
					dirs = append(dirs, dir)
				}
			}
		}
		for _, dir := range dirs {
			if strings.Contains(text, "make") || strings.Contains(text, "MAKE") {
				name := path.Join(dir, "Makefile")
				follow(name, base.Text(name), []string{dir})
			}
			for name, script := range packageScripts(base, dir) {
				if strings.Contains(name, "test") || strings.Contains(text, name) && (id == "" || strings.Contains(text, "run "+name)) {
					follow(dir+"\n"+name, script, []string{dir})
				}
			}
			for _, match := range runsScript.FindAllStringSubmatch(text, -1) {
				name := path.Join(dir, match[1]+match[2])
				scripts[name] = true
				if isShell(name) && base.Has(name) {
					follow(name, base.Text(name), append(slices.Clip(dirs), path.Dir(name))) // as after `cd "$(dirname "$0")"`
				}
			}
		}
	}
	environment := spec.GetEnvironment()
	given := append(slices.Clone(spec.GetChecks()), environment.GetSetup())
	follow("", strings.Join(given, "\n"), []string{path.Clean(environment.GetWorkdir())})
	return scripts, commands
}

func isShell(name string) bool {
	return slices.Contains([]string{"", ".sh", ".bash", ".mk"}, path.Ext(name))
}
