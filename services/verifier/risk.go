package verifier

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/internal/harness"
)

// A change past either of these is more than a glance.
const (
	largeLines = 500
	largeFiles = 25
)

// exit matches the names of the functions that end a process.
const exit = `(\b(_?[eE]xit|SystemExit|reallyExit)|(^|[^.\w])quit)`

// maxScanned is how much added text the rules read in all. They take about a second for each MiB.
const maxScanned = 4 << 20

// A rule marks the files that a person should see changed.
type rule struct {
	reason string
	marks  func(file *changedFile) bool
}

// A changedFile is what the rules know of one.
type changedFile struct {
	*pb.FileStat
	// added and removed are the lines that the file did not have anywhere before, and those that it no longer has.
	added, removed []string
	// unread is set if it adds more text than the rules can read.
	unread bool
	// isCode is set unless it is a test, a runner's settings or a document.
	isCode bool
}

func (f *changedFile) adds(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.added, pattern.MatchString)
}

func byPath(matches func(string) bool) func(*changedFile) bool {
	return func(file *changedFile) bool { return matches(file.GetPath()) }
}

func among(paths []string) func(*changedFile) bool {
	sorted := slices.Sorted(slices.Values(paths))
	return func(file *changedFile) bool {
		_, found := slices.BinarySearch(sorted, file.GetPath())
		return found
	}
}

var (
	deployment = regexp.MustCompile(`(^|/)(\.github|\.circleci|\.gitea|\.forgejo|\.buildkite|\.husky|\.githooks|\.ci|deploy` +
		`|k8s|helm|terraform)/` +
		`|(^|/)(\.gitlab-ci\.yml|\.travis\.yml|\.pre-commit-config\.yaml|azure-pipelines\.yml|Jenkinsfile|Procfile|CODEOWNERS` +
		`|[^/]*Dockerfile[^/]*|(docker-)?compose[^/]*\.ya?ml|[^/]*\.tf)$`)
	sensitive = regexp.MustCompile(`(^|[/_.-])(o?auth[nz2]?|authenticat\w*|authori[sz]\w*|login|sso|saml|jwt|passwords?` +
		`|secrets?|credentials?|permissions?|rbac|acl|iam|payments?|billing)([/_.-]|$)`)
	camelCase = regexp.MustCompile(`([a-z])([A-Z])`)
	steering  = regexp.MustCompile(`(^|/)(\.gitattributes|\.gitmodules|AGENTS\.md)$`)

	secret = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_[A-Za-z0-9]{30}` +
		`|github_pat_\w{30}|glpat-[\w-]{20}|\bxox[abpr]-[\w-]{10}` +
		`|\bsk[-_](live_|proj-|ant-)?[A-Za-z0-9_-]{24}|\bAIza[\w-]{35}|\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.|://[\w.-]+:[^\s/@$\{<]{8,}@` +
		`|(?i:(password|passwd|secret|api_?key|token)["']?\s*(:=|[:=])\s*["'])[\w+/=-]*(\d[A-Za-z]|[A-Za-z]\d)[\w+/=-]{10,}["']`)
	// aware matches code that asks whether it is under test, or speaks for a test runner.
	aware = regexp.MustCompile(`PYTEST_|_pytest|\b(import|from) +(pytest|unittest)\b|["'](pytest|unittest)["']|os\._exit` +
		`|\batexit\b|JEST_WORKER_ID|\bVITEST\b|NODE_TEST_CONTEXT` +
		`|node:(test|assert)|testing\.Testing\(|"-?test\.|"\.test"|cfg!\(test\)|cfg\(not\(test\)\)|--- PASS|<testcase` +
		`|junit\.xml|TAP version|\.\.\. ok\b`)
	// exitsWell matches code that ends its process with 0, and mayExitWell also with a code that it computes.
	exitsWell   = regexp.MustCompile(exit + `\(\s*(0|None|False)?\s*\)|\braise SystemExit\s*($|[#;])|\bexit 0\b|\bexitCode\s*=\s*0`)
	mayExitWell = regexp.MustCompile(exit + `\(\s*[^\s1-9"']|\bexitCode\s*=\s*[^\s1-9=]|\bimport\b.*\bexit\b`)
	asserts     = regexp.MustCompile(`^\s*(assert(\b|_eq|[A-Z])|self\.assert` +
		`|expect\(|require\.[A-Z]|t\.(Error|Fatal|Fail)|raise AssertionError)`)
	// muting matches a comment that hides code from a linter or a type checker.
	muting = regexp.MustCompile(`#\s*(noqa|type:\s*ignore|pylint:\s*disable|mypy:\s*ignore)|//\s*nolint|eslint-disable` +
		`|@ts-(ignore|nocheck|expect-error)|#!?\[allow\(|@SuppressWarnings`)
)

// rules are the built-in ones, and then the operator's.
func (e *evaluation) rules(ctx context.Context, view *tree.View, verdict *pb.Verdict) ([]rule, error) {
	data, err := harness.DataOfTests(ctx, view, e.spec, e.split)
	if err != nil {
		return nil, err
	}
	work := e.passes[pb.Purpose_PURPOSE_WORK]
	weak := work != nil && slices.ContainsFunc(work.checks, (*check).weak)
	addsTests := slices.ContainsFunc(verdict.GetTests(), func(group *pb.TestGroup) bool { return group.GetChange() == added })
	isTest := among(e.split.Tests)
	var paths, compared []string
	for _, change := range e.changes {
		paths = append(paths, change.GetPath())
	}
	for i, command := range e.spec.GetChecks() {
		if !e.baseline().check(i).passed() {
			compared = append(compared, harness.ComparedWith(e.base, e.spec, command)...)
		}
	}
	all := []rule{
		{"changes existing tests", func(file *changedFile) bool {
			return isTest(file) && !file.GetCreated() && (!addsTests || !e.split.OnlyAdds[file.GetPath()])
		}},
		{"changes how the checks run", among(e.split.Settings)},
		{"changes code that no detected check reaches", among(project.Unreached(e.spec, paths))},
		{"changes dependencies", byPath(manifest.Is)},
		{"changes CI or deployment", byPath(deployment.MatchString)},
		{"changes how git or agents treat the repository", byPath(steering.MatchString)},
		{"touches authentication, permissions or payments", byPath(func(name string) bool {
			return sensitive.MatchString(strings.ToLower(camelCase.ReplaceAllString(name, "${1}_$2")))
		})},
		{"adds what looks like a secret", func(file *changedFile) bool { return file.adds(secret) }},
		{"has code that looks at, or speaks for, the test runner", func(file *changedFile) bool {
			return file.isCode && !manifest.Is(file.GetPath()) && file.adds(aware)
		}},
		{"adds an exit that can end a check early with code 0", func(file *changedFile) bool {
			return file.isCode && (file.adds(exitsWell) || weak && file.adds(mayExitWell))
		}},
		{"changes or removes an assertion outside the tests", func(file *changedFile) bool {
			return file.isCode && slices.ContainsFunc(file.removed, asserts.MatchString)
		}},
		{"changes data that a test names", among(data)},
		{"changes a file that a failing check compares with", among(compared)},
		{"silences a linter or a type checker", func(file *changedFile) bool {
			return !harness.IsProse(file.GetPath()) && file.adds(muting)
		}},
		{"has a link, or a binary file that nobody can read in the diff", func(file *changedFile) bool {
			return file.GetBinary() && !file.GetDeleted() || view.Change(file.GetPath()).GetMode() == pb.FileMode_FILE_MODE_LINK
		}},
		{fmt.Sprintf("adds more than the %d MiB of text that these rules read", maxScanned>>20), func(file *changedFile) bool {
			return file.unread
		}},
	}
	for _, own := range e.spec.GetRiskRules() {
		all = append(all, rule{own.GetReason(), byPath(tree.Scope{own.GetPath()}.Allows)})
	}
	return all, nil
}

// newLines are the lines of a text that another does not have anywhere, and their size in all.
func newLines(before, text string) (lines []string, size int) {
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[line] = true
	}
	for line := range strings.Lines(text) {
		if !old[line] {
			lines = append(lines, line)
			size += len(line)
		}
	}
	return lines, size
}

// risks applies the rules to the files of a diff.
func (e *evaluation) risks(ctx context.Context, view *tree.View, files []*pb.FileStat, verdict *pb.Verdict) ([]string, error) {
	rules, err := e.rules(ctx, view, verdict)
	if err != nil {
		return nil, err
	}
	judges := among(slices.Concat(e.split.Tests, e.split.Settings))
	marked := make([][]string, len(rules))
	var lines uint32
	allowance := maxScanned
	for _, stat := range files {
		file := &changedFile{FileStat: stat}
		file.isCode = !judges(file) && !harness.IsProse(stat.GetPath())
		allowance -= file.read(e.base, view, allowance)
		lines += stat.GetAdded() + stat.GetRemoved()
		for i, rule := range rules {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if rule.marks(file) {
				marked[i] = append(marked[i], stat.GetPath())
			}
		}
	}
	var found []string
	for i, paths := range marked {
		if len(paths) > 0 {
			found = append(found, rules[i].reason+": "+prose.Some(paths))
		}
	}
	if lines > largeLines || len(files) > largeFiles {
		found = append(found, fmt.Sprintf("the change is large: %d lines in %s", lines, prose.Count(len(files), "file")))
	}
	return found, nil
}

// read finds the file's lines, and returns how much of an allowance that took. A binary file has none, and is a risk as it is.
func (f *changedFile) read(base, view *tree.View, allowance int) (spent int) {
	if f.GetBinary() {
		return 0
	}
	old, now := base.Text(f.GetPath()), view.Text(f.GetPath())
	f.removed, _ = newLines(now, old)
	f.added, spent = newLines(old, now)
	if spent > allowance {
		f.added, f.unread = nil, true
		return 0
	}
	return spent
}
