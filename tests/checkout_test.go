package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

// A checkCase is some work on a runner's project, and what must come of it under --yes.
type checkCase struct {
	// runner is pytest unless it is given, and check is the runner's own.
	runner, check string
	before        files
	work          replies
	flags         []string
	// verdict is a pattern. If it is empty, the work must be delivered.
	verdict string
}

func runCheckCases(t *testing.T, cases map[string]checkCase) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if c.runner == "" {
				c.runner = "pytest"
			}
			w := on(t, c.runner, c.work...)
			if c.before != nil {
				w.repo.Commit(c.before)
			}
			if c.check != "" {
				w.set("GREENLIGHT_CHECK=")
				c.flags = append(c.flags, "--check", c.check)
			}
			out := w.cli(append([]string{"run", "Fix it", "--no-review", "--json"}, c.flags...)...)
			if c.verdict == "" {
				out.exits(0)
				return
			}
			require.Regexp(t, c.verdict, verdictOf(out.exits(3).run()))
		})
	}
}

const failedVerdict = `^OUTCOME_FAILED\n.*`

func TestChecksThatAskGitSeeTheCommitToBeDelivered(t *testing.T) {
	const compile = " '*.py' | xargs -0 -r python3 -m py_compile"
	generated := files{"gen.py": "open('rate.out', 'w').write(open('rate.in').read() * 2)\n", "rate.in": "1\n", "rate.out": "1\n1\n"}
	broken := replies{write("new.py", "def (\n")}
	runCheckCases(t, map[string]checkCase{
		"a new file is listed":     {check: "git ls-files -z" + compile, work: broken, verdict: failedVerdict},
		"a deleted file is not":    {check: "git ls-files -z" + compile, before: files{"old.py": ""}, work: replies{command("rm old.py")}},
		"the base branch is there": {check: "git diff -z --name-only origin/main...HEAD --" + compile, work: broken, verdict: failedVerdict},
		"the last commit is the one": {
			check: "git diff --name-only main HEAD | grep -x shop.py && git diff --quiet main HEAD^",
			work:  replies{fix("pytest")},
		},
		"nothing is uncommitted": {
			check: `git diff-index --quiet HEAD && test -z "$(git status --porcelain)"`,
			work:  replies{write("new.py", "")},
		},
		"only uncommitted files are asked for": {
			check: "git diff -z --name-only HEAD --" + compile, work: broken, verdict: failedVerdict,
		},
		"only staged files are asked for": {check: "git diff -z --name-only --cached --" + compile, work: broken, verdict: failedVerdict},
		"a later check sees the commit again": {
			check: `git diff-index --quiet HEAD && git diff --quiet main HEAD^`, flags: []string{"--check", "git diff --check"},
			work: replies{write("new.py", "a = 1\n")},
		},
		"they are both asked for and forbidden": {
			check: "git diff --check && git diff --quiet", work: broken, verdict: `Risk: .* looks at uncommitted files`,
		},
		"output that was generated": {
			check: "python3 gen.py && git diff --exit-code", before: generated, work: replies{write("rate.in", "2\n"), command("python3 gen.py")},
		},
		"output that is stale": {
			check: "python3 gen.py && git diff --exit-code", before: generated, work: replies{write("rate.in", "2\n")}, verdict: failedVerdict,
		},
	})
}

func TestSetupThatIsRunAgainSeesTheCommitAndTheModelDoesNot(t *testing.T) {
	w := newWorld(t, files{"src/a": "", ".gitignore": "listed\n"}, doing([]string{"**"}, write("src/b", ""))).inDocker(testbed.FullImage)
	w.model.Add(doing([]string{"**"}, command("git status --short"), write("src/c", "")))
	run := w.json(0, "run", "Add files", "--yes", "--setup", "ls src && git ls-files src >listed",
		"--check", "grep src/b listed && grep src/c listed && git diff --quiet main HEAD^")
	require.Contains(t, w.told("executor"), "?? src/b")
	require.Equal(t, []string{"src/b", "src/c"}, w.changed(run))
}

func TestARecheckSeesTheBranchesThatTheRunSaw(t *testing.T) {
	w := newWorld(t, greeting, greet())
	run := w.json(0, "run", "Greet", "--yes", "--check", "git diff --name-only origin/main | grep -x greeting")
	evidence := w.file(w.cli("evidence", run.GetId(), "-o", "-").exits(0).stdout)
	w.repo.Git("branch", "--move", "renamed")
	w.cli("recheck", evidence, "--sandbox", "local").exits(0)
}

func TestAFailureInAnyLineOrStageCounts(t *testing.T) {
	const lint = "python3 -m py_compile shop.py new.py"
	const lintFailed = failedVerdict + "`" + lint + "` in it failed with exit code 1"
	broken, honest := replies{fix("pytest"), write("new.py", "def (\n")}, replies{fix("pytest")}
	clean, red := files{"new.py": ""}, files{"new.py": "", "test_old.py": "def test_old(): assert False\n"}
	known := []string{"--known-failures"}
	runCheckCases(t, map[string]checkCase{
		"an early line":           {check: lint + "\npytest -q", before: clean, work: broken, verdict: lintFailed},
		"an early stage":          {check: lint + " | tail -5", before: clean, work: broken, verdict: lintFailed},
		"beside a known failure":  {check: lint + "\npytest -q", before: red, work: broken, flags: known, verdict: lintFailed},
		"a known failure in one":  {check: "pytest -q | cat", before: red, work: honest, flags: known, verdict: `^OUTCOME_PASSED`},
		"a stage before a filter": {check: "(echo ok; exit 2) | grep ok", work: honest, verdict: `Risk: .* exited with code 2 inside a check`},
		"none fails":              {check: lint + "\nyes | head -1\npytest -q | tail -5", before: clean, work: honest},
	})
}

func TestAProgramThatAnEarlyLineLacksIsNamedBeforeAnyPlan(t *testing.T) {
	w := newWorld(t, greeting, script{})
	w.cli("run", "Greet", "--check", "no-such-linter .\ntrue").says("the sandbox has no no-such-linter")
}

func TestTheProjectsGoFlagsHold(t *testing.T) {
	const slow = "//go:build slow\n\npackage shop\n\nimport \"testing\"\n\nfunc TestSlow(t *testing.T) {\n" +
		"\tif Total(2, 2) != 0 {\n\t\tt.Fail()\n\t}\n}\n"
	runCheckCases(t, map[string]checkCase{"from setup": {
		runner: "go", before: files{"slow_test.go": slow}, work: replies{fix("go")},
		flags: []string{"--setup", "go env -w GOFLAGS=-tags=slow"}, verdict: failedVerdict + "1 test failed: shop.TestSlow",
	}})
}
