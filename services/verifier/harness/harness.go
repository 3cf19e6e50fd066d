// Package harness tells which parts of a change are tests, or alter how the
// checks run, and makes the change with those parts put back.
package harness

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

var (
	testPath = regexp.MustCompile(`(^|/)(tests?|specs?|e2e|__tests__|__snapshots__|testdata|test-data|fixtures|__fixtures__|golden)/` +
		`|(^|/)(tests?\.[^/]*|test[_-][^/]*|conftest\.py)$|[_.-](tests?|spec)\.[^/]*$|(Tests?|IT)\.(java|kt|scala|cs)$|\.(snap|golden|t|bats)$`)
	// settingsPath also has the modules that would stand in for a runner, or load before it.
	settingsPath = regexp.MustCompile(`(^|/)(conftest\.py|(site|user)customize\.py|[^/]*\.pth|(_?pytest|unittest|pluggy|nose2?)(\.py$|/.*)|noxfile\.py` +
		`|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|mypy\.ini|\.?ruff\.toml|\.flake8|\.pylintrc|\.coveragerc|[^/]*\.(dist|egg)-info/.*` +
		`|(GNUm|M|m)akefile|[^/]*\.mk|[Jj]ustfile|Taskfile\.ya?ml|greenlight\.yaml|\.env[^/]*|\.golangci\.[^/]*|go\.work` +
		`|\.(mocha|babel|eslint|npm|yarn|nyc|swc|c8)rc[^/]*|\.eslintignore|(jest|vitest|vite|babel|eslint|playwright|karma)\.(config|conf|setup|workspace)\.[^/]*` +
		`|setupTests\.[^/]*|tsconfig[^/]*\.json|(__mocks__|node_modules|\.cargo|\.mvn|gradle/wrapper)/.*|build\.rs|clippy\.toml|mvnw|gradlew|gradle\.properties|settings\.gradle(\.kts)?)$`)
)

// A Split is a change set, told apart.
type Split struct {
	// Tests are the paths with changed or new tests, and Settings those that alter how the checks run.
	Tests, Settings []string
	// OnlyAdds marks the test files whose lines are all still there, with new ones only between their tests.
	OnlyAdds map[string]bool
	// Restored is the change set with both as in the base.
	Restored []*pb.Change
	// OnlyTests is the change set without its changes to the code.
	OnlyTests []*pb.Change
}

// Touched reports whether the change has any part in how it is judged.
func (s Split) Touched() bool { return len(s.Tests)+len(s.Settings) > 0 }

// Divide splits the change set of a view. The spec gives the checks and their folder.
func Divide(view *tree.View, spec *pb.RunSpec) (s Split) {
	base := tree.NewView(view.Base, nil)
	s.OnlyAdds = map[string]bool{}
	scripts := scriptsOf(base, spec)
	for _, change := range view.Changes() {
		name := change.GetPath()
		old, now := base.Text(name), string(change.GetContent())
		with := func(content string) *pb.Change {
			return &pb.Change{Path: name, Mode: change.GetMode(), Content: []byte(content)}
		}
		if restore, mixed := manifests[path.Base(name)]; mixed && !testPath.MatchString(name) {
			if content, altered := restore(old, now); !altered {
				s.Restored = append(s.Restored, change)
			} else if s.Settings = append(s.Settings, name); content != old && !tree.Deleted(change) {
				s.Restored = append(s.Restored, with(content))
			}
			continue
		}
		oldCode, oldTests := splitRust(name, old)
		code, tests := splitRust(name, now)
		switch {
		case settingsPath.MatchString(name) || scripts[name]:
			if s.Settings = append(s.Settings, name); testPath.MatchString(name) {
				s.OnlyTests = append(s.OnlyTests, change) // new tests may need its fixtures
			}
		case testPath.MatchString(name):
			s.OnlyAdds[name] = onlyAdds(old, now)
			s.Tests, s.OnlyTests = append(s.Tests, name), append(s.OnlyTests, change)
		case tests != oldTests && base.Has(name) && !tree.Deleted(change):
			s.OnlyAdds[name] = onlyAdds(oldTests, tests)
			s.Tests, s.Restored, s.OnlyTests = append(s.Tests, name), append(s.Restored, with(code+oldTests)), append(s.OnlyTests, with(oldCode+tests))
		default:
			s.Restored = append(s.Restored, change)
		}
	}
	return s
}

// startsBlock matches the first line of something that stands by itself: a test, a helper, an import or a table's row.
var startsBlock = regexp.MustCompile(`^\s*(@|#\[|//|#|/\*|[{("'\[]|(async |pub |export |public |private )*(def|func|fn|function|class|void|import|from|use|const|var|type|test|it|describe|t\.Run)\b)`)

// onlyAdds reports whether the old lines remain in order, and each run of new ones starts a
// block. So a `return` slipped into a test does not count. An import may be rewritten.
func onlyAdds(old, now string) bool {
	remaining := slices.DeleteFunc(strings.Split(old, "\n"), isNeutral)
	inBlock := false
	for _, line := range slices.DeleteFunc(strings.Split(now, "\n"), isNeutral) {
		if len(remaining) > 0 && strings.TrimSpace(line) == strings.TrimSpace(remaining[0]) {
			remaining, inBlock = remaining[1:], false
		} else if inBlock = inBlock || len(remaining) == 0 || startsBlock.MatchString(line); !inBlock {
			return false
		}
	}
	return len(remaining) == 0
}

var isNeutral = regexp.MustCompile(`^\s*([\s)}\];,]*$|import |from \S+ import |use |const .*= require\()`).MatchString

var rustTests = regexp.MustCompile(`(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub\S* )?mod \w+ \{.*?^\}\r?\n?|^#\[test\].*?^\}\r?\n?`)

// splitRust takes the tests out of a source file that holds both.
func splitRust(name, content string) (code, tests string) {
	if !strings.HasSuffix(name, ".rs") {
		return content, ""
	}
	return rustTests.ReplaceAllString(content, ""), strings.Join(rustTests.FindAllString(content, -1), "")
}

// runsScript finds a program given by its path, and the script that an interpreter or make is given.
var runsScript = regexp.MustCompile(`(?m)(?:^|[;&|("'])[ \t@-]*(?:\w+=\S* +)*(?:exec +|[\w-]+ run +)?` +
	`(?:(?:sh|bash|zsh|source|\.|python[\d.]*|node|tsx|ruby|perl|make -f) +(?:-[\w-]+ +)*([\w./-]+)|([\w.-]*/[\w./-]+))`)

// scriptsOf finds the files that the checks run, directly or through make, npm or one another.
func scriptsOf(base *tree.View, spec *pb.RunSpec) map[string]bool {
	dir, scripts := spec.GetEnvironment().GetWorkdir(), map[string]bool{spec.GetEnvironment().GetDockerfile(): true}
	texts := append(slices.Clone(spec.GetChecks()), spec.GetEnvironment().GetSetup())
	all := strings.Join(texts, "\n")
	if strings.Contains(all, "make") {
		texts = append(texts, base.Text(path.Join(dir, "Makefile")))
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(base.Text(path.Join(dir, "package.json"))), &manifest)
	for name, script := range manifest.Scripts {
		if strings.Contains(name, "test") || strings.Contains(all, name) {
			texts = append(texts, script)
		}
	}
	for ; len(texts) > 0; texts = texts[1:] {
		for _, match := range runsScript.FindAllStringSubmatch(texts[0], -1) {
			// A test that is run by its name is still a test, to which more may be added.
			if name := path.Join(dir, match[1]+match[2]); !scripts[name] && (!testPath.MatchString(name) || isShell(name)) {
				if scripts[name] = true; isShell(name) {
					texts = append(texts, base.Text(name))
				}
			}
		}
	}
	return scripts
}

func isShell(name string) bool {
	return slices.Contains([]string{"", ".sh", ".bash", ".mk"}, path.Ext(name))
}
