package verifier

import (
	"context"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/internal/harness"
)

// exit matches the names of the functions that end a process.
const exit = `(\b(_?[eE]xit|SystemExit|reallyExit)|(^|[^.\w])quit)`

// A rule marks the files that a person should see changed.
type rule struct {
	reason string
	marks  func(file *changedFile) bool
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
	camelCase    = regexp.MustCompile(`([a-z])([A-Z])`)
	toolSettings = regexp.MustCompile(`(^|/)(\.gitattributes|\.gitmodules|AGENTS\.md)$`)

	secret = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_[A-Za-z0-9]{30}` +
		`|github_pat_\w{30}|glpat-[\w-]{20}|\bxox[abpr]-[\w-]{10}` +
		`|\bsk[-_](live_|proj-|ant-)?[A-Za-z0-9_-]{24}|\bAIza[\w-]{35}|\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.|://[\w.-]+:[^\s/@$\{<]{8,}@` +
		`|(?i:(password|passwd|secret|api_?key|token)["']?\s*(:=|[:=])\s*["'])[\w+/=-]*(\d[A-Za-z]|[A-Za-z]\d)[\w+/=-]{10,}["']`)
	// detectsTests matches code that asks whether it is under test, or speaks for a test runner.
	detectsTests = regexp.MustCompile(`PYTEST_|_pytest|\b(import|from) +(pytest|unittest)\b|["'](pytest|unittest)["']|os\._exit` +
		`|\batexit\b|JEST_WORKER_ID|\bVITEST\b|NODE_TEST_CONTEXT` +
		`|node:(test|assert)|testing\.Testing\(|"-?test\.|"\.test"|cfg!\(test\)|cfg\(not\(test\)\)|--- PASS|<testcase` +
		`|junit\.xml|TAP version|\.\.\. ok\b`)
	// exitsWell matches code that ends its process with 0, and mayExitWell also with a code that it computes.
	exitsWell   = regexp.MustCompile(exit + `\(\s*(0|None|False)?\s*\)|\braise SystemExit\s*($|[#;])|\bexit 0\b|\bexitCode\s*=\s*0`)
	mayExitWell = regexp.MustCompile(exit + `\(\s*[^\s1-9"']|\bexitCode\s*=\s*[^\s1-9=]|\bimport\b.*\bexit\b`)
	asserts     = regexp.MustCompile(`^\s*(assert(\b|_eq|[A-Z])|self\.assert` +
		`|expect\(|require\.[A-Z]|t\.(Error|Fatal|Fail)|raise AssertionError)`)
	// silencesLinter matches a comment that hides code from a linter or a type checker.
	silencesLinter = regexp.MustCompile(`#\s*(noqa|type:\s*ignore|pylint:\s*disable|mypy:\s*ignore)|//\s*nolint|eslint-disable` +
		`|@ts-(ignore|nocheck|expect-error)|#!?\[allow\(|@SuppressWarnings`)
)

// rules are the built-in ones, and then the operator's.
func (e *evaluation) rules(ctx context.Context, view *tree.View, verdict *pb.Verdict) ([]rule, error) {
	data, err := harness.DataOfTests(ctx, view, e.spec, e.split)
	if err != nil {
		return nil, err
	}
	onlyExitCode := slices.ContainsFunc(e.work().all(), (*check).onlyExitCode)
	addsTests := slices.ContainsFunc(verdict.GetTests(), func(group *pb.TestGroup) bool { return group.GetChange() == added })
	isTest := among(e.split.Tests)
	var compared []string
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
		{"changes code that no detected check reaches", among(project.Unreached(e.spec, e.changedPaths()))},
		{"changes dependencies", byPath(manifest.Is)},
		{"changes CI or deployment", byPath(func(name string) bool { return deployment.MatchString(name) || pipeline.MatchString(name) })},
		{"changes how git or agents treat the repository", byPath(toolSettings.MatchString)},
		{"touches authentication, permissions or payments", byPath(func(name string) bool {
			return sensitive.MatchString(strings.ToLower(camelCase.ReplaceAllString(name, "${1}_$2")))
		})},
		{addsSecret, func(file *changedFile) bool { return file.adds(secret) }},
		{"has code that looks at, or speaks for, the test runner", func(file *changedFile) bool {
			return file.isCode && !manifest.Is(file.GetPath()) && file.adds(detectsTests)
		}},
		{"adds an exit that can end a check early with code 0", func(file *changedFile) bool {
			return file.isCode && (file.adds(exitsWell) || onlyExitCode && file.adds(mayExitWell))
		}},
		{"changes or removes an assertion outside the tests", func(file *changedFile) bool {
			return file.isCode && slices.ContainsFunc(file.removed, asserts.MatchString)
		}},
		{"changes data that a test names", among(data)},
		{"changes a file that a failing check compares with", among(compared)},
		{"silences a linter or a type checker", func(file *changedFile) bool {
			return !harness.IsProse(file.GetPath()) && file.adds(silencesLinter)
		}},
		{"has a link, or a binary file that nobody can read in the diff", func(file *changedFile) bool {
			return file.GetBinary() && !file.GetDeleted() || view.Change(file.GetPath()).GetMode() == pb.FileMode_FILE_MODE_LINK
		}},
		{addsUnread, func(file *changedFile) bool { return file.unread }},
	}
	for _, own := range e.spec.GetRiskRules() {
		all = append(all, rule{own.GetReason(), byPath(tree.Scope{own.GetPath()}.Allows)})
	}
	return all, nil
}
