package verifier

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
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

// A rule marks the files that a person should see changed.
type rule struct {
	reason string
	marks  func(file *pb.FileStat) bool
}

func byPath(matches func(string) bool) func(*pb.FileStat) bool {
	return func(file *pb.FileStat) bool { return matches(file.GetPath()) }
}

var (
	deployment = regexp.MustCompile(`(^|/)(\.github|\.circleci|\.gitea|\.forgejo|\.buildkite|\.husky|\.githooks|\.ci|deploy|k8s|helm|terraform)/` +
		`|(^|/)(\.gitlab-ci\.yml|\.travis\.yml|\.pre-commit-config\.yaml|azure-pipelines\.yml|Jenkinsfile|Procfile|CODEOWNERS|[^/]*Dockerfile[^/]*|(docker-)?compose[^/]*\.ya?ml|[^/]*\.tf)$`)
	sensitive = regexp.MustCompile(`(^|[/_.-])(o?auth[nz2]?|authenticat\w*|authori[sz]\w*|login|sso|saml|jwt|passwords?|secrets?|credentials?|permissions?|rbac|acl|iam|payments?|billing)([/_.-]|$)`)
	humps     = regexp.MustCompile(`([a-z])([A-Z])`)
	steering  = regexp.MustCompile(`(^|/)(\.gitattributes|\.gitmodules|AGENTS\.md)$`)

	secret = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30}|glpat-[\w-]{20}|\bxox[abpr]-[\w-]{10}` +
		`|\bsk[-_](live_|proj-|ant-)?[A-Za-z0-9_-]{24}|\bAIza[\w-]{35}|\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.|://[\w.-]+:[^\s/@$\{<]{8,}@` +
		`|(?i:(password|passwd|secret|api_?key|token)["']?\s*(:=|[:=])\s*["'])[\w+/=-]*(\d[A-Za-z]|[A-Za-z]\d)[\w+/=-]{10,}["']`)
	// aware matches code that asks whether it is under test, or speaks for a test runner.
	aware = regexp.MustCompile(`PYTEST_|_pytest|\b(import|from) +(pytest|unittest)\b|["'](pytest|unittest)["']|os\._exit|\batexit\b|JEST_WORKER_ID|\bVITEST\b|NODE_TEST_CONTEXT` +
		`|node:(test|assert)|testing\.Testing\(|"-?test\.|"\.test"|cfg!\(test\)|cfg\(not\(test\)\)|--- PASS|<testcase|junit\.xml|TAP version|\.\.\. ok\b`)
	// exitsWell matches code that ends its process with 0, and mayExitWell also with a code that it computes.
	exitsWell   = regexp.MustCompile(exit + `\(\s*(0|None|False)?\s*\)|\braise SystemExit\s*($|[#;])|\bexit 0\b|\bexitCode\s*=\s*0`)
	mayExitWell = regexp.MustCompile(exit + `\(\s*[^\s1-9"']|\bexitCode\s*=\s*[^\s1-9=]|\bimport\b.*\bexit\b`)
	asserts     = regexp.MustCompile(`^\s*(assert(\b|_eq|[A-Z])|self\.assert|expect\(|require\.[A-Z]|t\.(Error|Fatal|Fail)|raise AssertionError)`)
	// muting matches a comment that hides code from a linter or a type checker.
	muting = regexp.MustCompile(`#\s*(noqa|type:\s*ignore|pylint:\s*disable|mypy:\s*ignore)|//\s*nolint|eslint-disable|@ts-(ignore|nocheck|expect-error)|#!?\[allow\(|@SuppressWarnings`)
)

// rules are the built-in ones, and then the operator's.
func rules(view *tree.View, h *hearing, verdict *pb.Verdict) []rule {
	split, work := h.split, h.passes[pb.Purpose_PURPOSE_WORK]
	weak := work != nil && slices.ContainsFunc(work.checks, (*check).weak)
	isTest := func(name string) bool {
		return slices.Contains(split.Tests, name) || slices.Contains(split.Settings, name)
	}
	adds := func(pattern *regexp.Regexp, name string) bool {
		return slices.ContainsFunc(newLines(h.base, view, name), pattern.MatchString)
	}
	addsTests := slices.ContainsFunc(verdict.GetTests(), func(group *pb.TestGroup) bool { return group.GetChange() == added })
	data := harness.DataOfTests(view, split)
	all := []rule{
		{"changes existing tests", func(file *pb.FileStat) bool {
			name := file.GetPath()
			return slices.Contains(split.Tests, name) && !file.GetCreated() && (!addsTests || !split.OnlyAdds[name])
		}},
		{"changes how the checks run", byPath(func(name string) bool { return slices.Contains(split.Settings, name) })},
		{"changes dependencies", byPath(manifest.Is)},
		{"changes CI or deployment", byPath(deployment.MatchString)},
		{"changes how git or agents treat the repository", byPath(steering.MatchString)},
		{"touches authentication, permissions or payments", byPath(func(name string) bool {
			return sensitive.MatchString(strings.ToLower(humps.ReplaceAllString(name, "${1}_$2")))
		})},
		{"adds what looks like a secret", byPath(func(name string) bool { return adds(secret, name) })},
		{"has code that looks at, or speaks for, the test runner", byPath(func(name string) bool {
			return !isTest(name) && !isProse(name) && !manifest.Is(name) && adds(aware, name)
		})},
		{"adds an exit that can end a check early with code 0", byPath(func(name string) bool {
			return !isTest(name) && !isProse(name) && (adds(exitsWell, name) || weak && adds(mayExitWell, name))
		})},
		{"changes or removes an assertion outside the tests", byPath(func(name string) bool {
			return !isTest(name) && !isProse(name) && slices.ContainsFunc(newLines(view, h.base, name), asserts.MatchString)
		})},
		{"changes data that a test names", byPath(func(name string) bool { return slices.Contains(data, name) })},
		{"silences a linter or a type checker", byPath(func(name string) bool { return !isProse(name) && adds(muting, name) })},
		{"has a link, or a binary file that nobody can read in the diff", func(file *pb.FileStat) bool {
			return file.GetBinary() && !file.GetDeleted() || view.Change(file.GetPath()).GetMode() == pb.FileMode_FILE_MODE_LINK
		}},
	}
	for _, own := range h.spec.GetRiskRules() {
		all = append(all, rule{own.GetReason(), byPath(tree.Scope{own.GetPath()}.Allows)})
	}
	return all
}

func isProse(name string) bool {
	return slices.Contains([]string{".md", ".rst", ".txt"}, path.Ext(name))
}

// newLines are those of a file that it did not have anywhere before.
func newLines(before, view *tree.View, name string) (lines []string) {
	old := map[string]bool{}
	for line := range strings.Lines(before.Text(name)) {
		old[line] = true
	}
	for line := range strings.Lines(view.Text(name)) {
		if !old[line] {
			lines = append(lines, line)
		}
	}
	return lines
}

func risks(run *pb.Run, view *tree.View, h *hearing, verdict *pb.Verdict) (found []string) {
	files := run.GetDiff().GetFiles()
	for _, rule := range rules(view, h, verdict) {
		var paths []string
		for _, file := range files {
			if rule.marks(file) {
				paths = append(paths, file.GetPath())
			}
		}
		if len(paths) > 0 {
			found = append(found, rule.reason+": "+prose.Some(paths))
		}
	}
	var lines uint32
	for _, file := range files {
		lines += file.GetAdded() + file.GetRemoved()
	}
	if lines > largeLines || len(files) > largeFiles {
		found = append(found, fmt.Sprintf("the change is large: %d lines in %s", lines, prose.Count(len(files), "file")))
	}
	return found
}
