// Package harness tells which parts of a change are tests, or alter how the
// checks run, and makes the change with those parts put back.
package harness

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

var (
	testPath = regexp.MustCompile(`(^|/)(tests?|specs?|e2e|__tests__|__snapshots__|testdata|test-data|fixtures|__fixtures__|goldens?` +
		`|testing|test[_-]?(utils?|helpers?|support|lib|data)|expected)/` +
		`|(^|[/_.-])expected([_.-][^/]*)?\.(txt|out|json|[ct]sv|ya?ml|xml|html)$|\.expected$` +
		`|(^|/)(tests?\.[^/]*|test[_-][^/]*|conftest\.py)$|[_.-](tests?|spec)\.[^/]*$|(Tests?|IT)\.(java|kt|scala|cs)$` +
		`|\.(snap|golden|t|bats)$`)
	isSource = regexp.MustCompile(`\.(py|go|rs|[cm]?[jt]sx?|java|kt|scala|cs|rb|php|sh|bats)$`).MatchString
	// holdsTests matches the tests of Python and JavaScript, whose runners take files of any name.
	holdsTests = regexp.MustCompile(`(?m)^(async def test|def test|class Test).*\n(([ \t].*|\r)?\n)*?[ \t]+assert\b` +
		`|^def test.*: *assert\b|^class \w+\(.*TestCase\)` +
		`|^(describe|it|test)(\.\w+)?\(['"]`)
	// settingsPath also has the modules that would stand in for a runner, or load before it.
	settingsPath = regexp.MustCompile(`(^|/)(conftest\.py|(site|user)customize\.py|[^/]*\.pth` +
		`|(_?pytest|unittest|pluggy|nose2?)(\.py$|/.*)|noxfile\.py` +
		`|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|mypy\.ini|\.?ruff\.toml|\.flake8|\.pylintrc|\.coveragerc|[^/]*\.(dist|egg)-info/.*` +
		`|(GNUm|M|m)akefile|[^/]*\.mk|[Jj]ustfile|Taskfile\.ya?ml|greenlight\.ya?ml|pnpm-workspace\.yaml|bunfig\.toml` +
		`|\.env[^/]*|\.golangci\.[^/]*|go\.work` +
		`|\.(mocha|babel|eslint|npm|yarn|nyc|swc|c8)rc[^/]*|\.eslintignore` +
		`|(jest|vitest|vite|babel|eslint|playwright|karma)\.(config|conf|setup|workspace)\.[^/]*` +
		`|setupTests\.[^/]*|tsconfig[^/]*\.json|(__mocks__|node_modules|\.cargo|\.mvn|gradle/wrapper)/.*|build\.rs` +
		`|clippy\.toml|mvnw|gradlew|gradle\.properties|settings\.gradle(\.kts)?)$`)
)

// A Split is a change set, told apart.
type Split struct {
	// Tests are the paths with changed or new tests, and Settings those that alter how the checks run.
	Tests, Settings []string
	// Examples are the paths of code and documents in which an example that a runner checks was altered.
	Examples []string
	// OnlyAdds marks the test files that have gained tests, with the old ones meaning what they did.
	OnlyAdds map[string]bool
	// Restored is the change set with all three as in the base.
	Restored []*pb.Change
	// OnlyTests is the change set without its changes to the code.
	OnlyTests []*pb.Change
}

// Touched reports whether the change has any part in how it is judged.
func (s Split) Touched() bool { return len(s.Parts()) > 0 }

// Parts are the paths by which it has one.
func (s Split) Parts() []string {
	tests := slices.Concat(s.Tests, s.Examples)
	slices.Sort(tests)
	return slices.Compact(slices.Concat(s.Settings, tests))
}

// OnlyAddsTests reports whether its only part is to add some.
func (s Split) OnlyAddsTests() bool {
	return len(s.Settings)+len(s.Examples) == 0 && !slices.ContainsFunc(s.Tests, func(name string) bool { return !s.OnlyAdds[name] })
}

// IsTest reports whether a changed file holds nothing but tests, or what only they use.
func (s Split) IsTest(spec *pb.RunSpec, change *pb.Change) bool {
	name := change.GetPath()
	holdsBoth := path.Ext(name) == ".rs" || strings.Contains(string(change.GetContent()), vitestGuard)
	return isTestPath(spec, name) || slices.Contains(s.Tests, name) && !holdsBoth
}

// TestsByFolder lists the altered source files that count as tests only because of the folder that they are in.
func (s Split) TestsByFolder(spec *pb.RunSpec) (names []string) {
	for _, name := range s.Tests {
		byFolder := testPath.MatchString(name) && !testPath.MatchString(path.Base(name))
		certain := usualTestFolder.MatchString(name) || tree.Scope(spec.GetTests()).Allows(name)
		if byFolder && !certain && isSource(name) && !s.OnlyAdds[name] {
			names = append(names, name)
		}
	}
	return names
}

var usualTestFolder = regexp.MustCompile(`^(tests?|spec)/|(^|/)(tests|__tests__|testdata|src/test)/`)

// maxSource is the size past which a file is taken whole, and not searched for tests.
const maxSource = 4 << 20

// A divider sorts changes into a Split.
type divider struct {
	Split
	spec *pb.RunSpec
	base *tree.View
	// scripts are the files that the checks run, and commands is the text of all that they run.
	scripts  map[string]bool
	commands string
	// runsDoctests and includedDocs read much of the base, so only when asked.
	runsDoctests func() bool
	includedDocs func() string
}

// Divide splits the change set of a view. The spec gives the checks, their folder, and which paths are tests.
func Divide(ctx context.Context, view *tree.View, spec *pb.RunSpec) (Split, error) {
	d := divider{Split: Split{OnlyAdds: map[string]bool{}}, spec: spec, base: tree.NewView(view.Base, nil)}
	d.scripts, d.commands = scriptsOf(d.base, spec)
	d.runsDoctests = sync.OnceValue(func() bool {
		return doctestRunner.MatchString(d.commands) || d.search(ctx, doctestRunner, ".py", ".toml", ".ini", ".cfg") != ""
	})
	d.includedDocs = sync.OnceValue(func() string { return d.search(ctx, includedDoc, ".rs") })
	for _, change := range view.Changes() {
		if ctx.Err() != nil {
			break
		}
		d.add(change)
	}
	return d.Split, ctx.Err()
}

// isTestPath goes by what the spec says of a path, and otherwise by its name.
func isTestPath(spec *pb.RunSpec, name string) bool {
	return tree.Scope(spec.GetTests()).Allows(name) || !tree.Scope(spec.GetNotTests()).Allows(name) && testPath.MatchString(name)
}

func withContent(change *pb.Change, content string) *pb.Change {
	return &pb.Change{Path: change.GetPath(), Mode: change.GetMode(), Content: []byte(content)}
}

func (d *divider) add(change *pb.Change) {
	name := change.GetPath()
	old, now := d.base.Text(name), string(change.GetContent())
	restore, isManifest := manifests[path.Base(name)]
	if isManifest && !isTestPath(d.spec, name) {
		d.addManifest(change, restore, old)
		return
	}
	readable := len(now) <= maxSource && !d.isLarge(name)
	isTest := isTestPath(d.spec, name) || readable && d.holdsTests(name, old)
	switch {
	// A test that is run by its name is still a test, to which more may be added.
	case settingsPath.MatchString(name) || d.scripts[name] && (!isTest || isShell(name)):
		d.Settings = append(d.Settings, name)
		if isTestPath(d.spec, name) {
			d.OnlyTests = append(d.OnlyTests, change) // new tests may need its fixtures
		}
	case isTest:
		d.OnlyAdds[name] = !d.base.Has(name) || readable && onlyAdds(old, now)
		d.Tests = append(d.Tests, name)
		d.OnlyTests = append(d.OnlyTests, change)
	case readable && d.base.Has(name):
		d.addCode(change, old, now)
	default:
		d.Restored = append(d.Restored, change)
	}
}

// isLarge reports whether the base has a file, and that is over maxSource.
func (d *divider) isLarge(name string) bool {
	return d.base.Has(name) && d.base.Base.Entry(name).UncompressedSize64 > maxSource
}

func (d *divider) holdsTests(name, content string) bool {
	if !isSource(name) || tree.Scope(d.spec.GetNotTests()).Allows(name) {
		return false
	}
	return holdsTests.MatchString(content) || strings.Contains(content, "def test_") && strings.Contains(d.commands, " "+name)
}

// addManifest takes a change to a file that holds both dependencies and a runner's settings.
func (d *divider) addManifest(change *pb.Change, restore restorer, old string) {
	content, altered := restore(old, string(change.GetContent()))
	if !altered {
		d.Restored = append(d.Restored, change)
		return
	}
	d.Settings = append(d.Settings, change.GetPath())
	if content != old && !tree.Deleted(change) {
		d.Restored = append(d.Restored, withContent(change, content))
	}
}
