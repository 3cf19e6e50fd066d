// Package harness tells which parts of a change are tests, or alter how the
// checks run, and makes the change with those parts put back.
package harness

import (
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/tree"
)

var (
	testPath = regexp.MustCompile(`(^|/)(tests?|specs?|e2e|__tests__|__snapshots__|testdata|test-data|fixtures|__fixtures__|goldens?` +
		`|testing|test[_-]?(utils?|helpers?|support|lib|data)|expected)/|(^|[/_.-])expected([_.-][^/]*)?\.(txt|out|json|[ct]sv|ya?ml|xml|html)$|\.expected$` +
		`|(^|/)(tests?\.[^/]*|test[_-][^/]*|conftest\.py)$|[_.-](tests?|spec)\.[^/]*$|(Tests?|IT)\.(java|kt|scala|cs)$|\.(snap|golden|t|bats)$`)
	isSource = regexp.MustCompile(`\.(py|go|rs|[cm]?[jt]sx?|java|kt|scala|cs|rb|php|sh|bats)$`).MatchString
	// holdsTests matches the tests of Python and JavaScript, whose runners take files of any name.
	holdsTests = regexp.MustCompile(`(?m)^(async def test|def test|class Test).*\n(([ \t].*|\r)?\n)*?[ \t]+assert\b|^def test.*: *assert\b|^class \w+\(.*TestCase\)` +
		`|^(describe|it|test)(\.\w+)?\(['"]`)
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
	// OnlyAdds marks the test files that have gained tests, with the old ones meaning what they did.
	OnlyAdds map[string]bool
	// Restored is the change set with both as in the base.
	Restored []*pb.Change
	// OnlyTests is the change set without its changes to the code.
	OnlyTests []*pb.Change
}

// Touched reports whether the change has any part in how it is judged.
func (s Split) Touched() bool { return len(s.Tests)+len(s.Settings) > 0 }

// OnlyAddsTests reports whether its only part is to add some.
func (s Split) OnlyAddsTests() bool {
	return len(s.Settings) == 0 && !slices.ContainsFunc(s.Tests, func(name string) bool { return !s.OnlyAdds[name] })
}

// Divide splits the change set of a view. The spec gives the checks and their folder.
func Divide(view *tree.View, spec *pb.RunSpec) (s Split) {
	base := tree.NewView(view.Base, nil)
	s.OnlyAdds = map[string]bool{}
	scripts, commands := scriptsOf(base, spec)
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
		isTest := testPath.MatchString(name) ||
			isSource(name) && (holdsTests.MatchString(old) || strings.Contains(old, "def test_") && strings.Contains(commands, " "+name))
		switch {
		// A test that is run by its name is still a test, to which more may be added.
		case settingsPath.MatchString(name) || scripts[name] && (!isTest || isShell(name)):
			if s.Settings = append(s.Settings, name); testPath.MatchString(name) {
				s.OnlyTests = append(s.OnlyTests, change) // new tests may need its fixtures
			}
		case isTest:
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

var rustTests = regexp.MustCompile(`(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub\S* )?mod \w+ \{.*?^\}\r?\n?|^#\[test\].*?^\}\r?\n?`)

// splitRust takes the tests out of a source file that holds both.
func splitRust(name, content string) (code, tests string) {
	if !strings.HasSuffix(name, ".rs") {
		return content, ""
	}
	return rustTests.ReplaceAllString(content, ""), strings.Join(rustTests.FindAllString(content, -1), "")
}

var isData = regexp.MustCompile(`\.(txt|out|json|jsonl|[ct]sv|ya?ml|xml|html)$`).MatchString

// DataOfTests lists the changed data files whose name is in a test of the base. They may be the product's, or expected values.
func DataOfTests(view *tree.View, s Split) (named []string) {
	var data []string
	for _, change := range view.Changes() {
		if name := change.GetPath(); isData(name) && view.Base.Has(name) && !manifest.Is(name) && !slices.Contains(s.Tests, name) {
			data = append(data, name)
		}
	}
	base := tree.NewView(view.Base, nil)
	for _, test := range view.Base.Paths() {
		if len(data) > 0 && isSource(test) && testPath.MatchString(test) {
			text := base.Text(test)
			data = slices.DeleteFunc(data, func(name string) bool {
				found := strings.Contains(text, path.Base(name))
				if found {
					named = append(named, name)
				}
				return found
			})
		}
	}
	return named
}
