package tests

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// alternating gives a test that fails on the runs whose number is even, counted outside any sandbox.
func (w *world) alternating() string {
	return fmt.Sprintf("def test_moody():\n    with open(%q, 'a') as runs:\n        runs.write('x')\n        assert runs.tell() %% 2\n", w.file(""))
}

func TestRedFlakyAndBrokenTestsAreToldApartByName(t *testing.T) {
	w := on(t, "pytest", edit("shop.py", "a - b", "3"))
	w.model.Add(doing([]string{"shop.py"}, edit("shop.py", "3", "a + b")))
	w.repo.Commit(files{"test_other.py": "def test_old():\n    assert False\n" + w.alternating()})

	run := w.json(3, "run", "Fix the total", "--known-failures")
	require.Contains(t, verdictOf(run), "OUTCOME_FAILED\nVerdict: `pytest -q`: 1 test failed: test_shop.test_zero\n  1 fixed: test_shop.test_adds\n"+
		"  1 broken: test_shop.test_zero\n  1 tolerated: test_other.test_old\n  1 flaky: test_other.test_moody")

	run = w.json(3, "continue", run.GetId())
	require.Regexp(t, "test_shop.test_zero\n```\n(?s:.*)assert 3 == 0", w.told("planner"))
	require.Regexp(t, `^OUTCOME_PASSED\n.*but for 1 known failure(?s:.*)Risk: failed once and passed once: test_other.test_moody`, verdictOf(run))
}

func TestKnownFailuresAndTargets(t *testing.T) {
	for want, flags := range map[string][]string{
		`^OUTCOME_FAILED(?s:.*)1 still failing: test_other.test_old`: nil,
		`^OUTCOME_PASSED`: {"--known-failures", "test_other.py::test_old", "--must-pass", "test_adds"},
		`^OUTCOME_FAILED\n.*1 test failed: test_other.test_old`:    {"--known-failures", "--must-pass", "test_old"},
		`^OUTCOME_FAILED\n.*test_add must pass, and no test`:       {"--known-failures", "--must-pass", "test_add"},
		"^OUTCOME_FAILED\n.*failed with exit code 7(?s:.*)1 fixed": {"--known-failures", "--check", "grep -q + shop.py && trap 'exit 7' EXIT; pytest -q"},
	} {
		t.Run("", func(t *testing.T) {
			w := on(t, "pytest", fix("pytest"))
			w.repo.Commit(files{"test_other.py": "def test_old():\n    assert False\n"})
			require.Regexp(t, want, verdictOf(w.cli(append([]string{"run", "Fix the total", "--json"}, flags...)...).run()))
		})
	}
}

func TestWhatACheckHidesIsNotDelivered(t *testing.T) {
	const (
		red     = "def test_old(): assert False\n"
		stopped = `^OUTCOME_PASSED(?s:.*)Risk: .* may have stopped at a known failure`
		exits   = `(?s:.*)Risk: adds an exit that can end a check early with code 0: shop`
	)
	python, known := projects["pytest"].files["test_shop.py"], []string{"--known-failures"}
	quit, wrong := prepend("shop.js", "process.exit(0);"), edit("shop.py", "a - b", "1")
	for name, c := range map[string]struct {
		runner, check, verdict string
		before                 files
		work                   modeltest.Reply
		flags                  []string
	}{
		"a known failure to collect":  {"pytest", "", `1 broken: test_shop.test_zero`, files{"test_db.py": "import nowhere\n"}, wrong, known},
		"a known failure comes first": {"pytest", "pytest -x", `^OUTCOME_FAILED\n.*no test of .* passed`, files{"test_a.py": red}, wrong, known},
		"the settings stop at one":    {"pytest", "", stopped, files{"test_shop.py": "def test_a(): pass\n" + red + python, "pytest.ini": "[pytest]\naddopts = -x\n"}, wrong, known},
		"a command after one":         {"pytest", "pytest -q && false", stopped, files{"test_z.py": red}, fix("pytest"), known},
		"a pipe loses the exit code":  {"pytest", "pytest -q | cat", exitedZero, nil, prepend("shop.py", "# fixed"), nil},

		"an exit under conftest": {"pytest", "", `its runner reported no test` + exits,
			files{"conftest.py": "import shop\n", "shop.py": "import nowhere\n"}, write("shop.py", "raise SystemExit\n"), nil},
		"an exit where nothing loaded": {"node", "", `^OUTCOME_FAILED\n.*must pass, and no test`, files{"shop.js": "oops;\n"}, quit, []string{"--must-pass", "shop.test.js"}},
		"an exit under a plain script": {"node", "", `weaker for` + exits,
			files{"shop.test.js": "require('assert').equal(require('./shop').total(1, 2), 3);\n"}, prepend("shop.js", "process.exit(+false);"), nil},
		"an exit under the second runner": {"node", "python3 -m unittest && node --test", dodged,
			files{"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"}, quit, nil},

		"a test of another name": {"pytest", "pytest -q check.py", onlyWithChanges + `check.py`, files{"check.py": python}, edit("check.py", "== 3", "== -1"), nil},
		"a helper of the tests": {"pytest", "", onlyWithChanges + `testing/same.py`,
			files{"testing/same.py": "def same(a, b):\n    assert a == b\n", "test_shop.py": "import shop, testing.same as s\ndef test_adds(): s.same(shop.total(1, 2), 3)\n"},
			edit("testing/same.py", "a == b", "True"), nil},
		"a helper among the code": {"pytest", "", `Risk: changes or removes an assertion outside the tests: same.py`,
			files{"same.py": "def same(a, b):\n    assert a == b\n", "test_shop.py": "import shop, same\ndef test_adds(): same.same(shop.total(1, 2), 3)\n"},
			edit("same.py", "a == b", "True"), nil},
		"expected values": {"pytest", "", onlyWithChanges + `expected/sum.txt(?s:.*)Risk: changes data that a test names: one.txt`,
			files{"expected/sum.txt": "3", "one.txt": "1", "test_shop.py": "def test_adds(): assert open('one.txt').read() == open('expected/sum.txt').read()\n"},
			command("echo 0 | tee one.txt expected/sum.txt"), nil},
		"a script in another folder": {"pytest", "cd ci && sh check.sh", onlyWithChanges + `ci/check.sh`, files{"ci/check.sh": "false\n"}, write("ci/check.sh", "true\n"), nil},
		"an old test is gutted": {"pytest", "", `Risk: changes existing tests`, files{"shop.py": "def total(a, b): return a + b\n"},
			write("test_shop.py", python+"def test_adds(): pass\ndef test_new(): pass\n"), nil},
		"data names a case": {"pytest", "", `^OUTCOME_CHANGED_TESTS\n.*no longer ran: "test_shop.test_rate\[-7,5\]"`,
			files{"shop.py": "RATES = ['-7,5']\n", "test_shop.py": "import pytest, shop\n@pytest.mark.parametrize('r', shop.RATES)\ndef test_rate(r): assert '-' not in r\n"},
			edit("shop.py", "-7", "7"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, c.runner, c.work)
			if c.before != nil {
				w.repo.Commit(c.before)
			}
			run := w.json(3, append([]string{"run", "Fix it", "--no-review", "--check", cmp.Or(c.check, projects[c.runner].check)}, c.flags...)...)
			require.Regexp(t, c.verdict, verdictOf(run))
		})
	}
}

func TestAKnownFailureOfALoneRunnerIsNoRisk(t *testing.T) {
	for runner, before := range map[string]files{"pytest": {"test_db.py": "import nowhere\n"}, "node": {"db.test.js": "oops;\n"}} {
		t.Run(runner, func(t *testing.T) {
			w := on(t, runner, fix(runner))
			w.repo.Commit(before)
			require.Contains(t, verdictOf(w.json(0, "run", "Fix it", "--known-failures")), "but for 1 known failure")
		})
	}
}

func TestAnAddedTestIsNotAloneBlamedForOneThatWasRed(t *testing.T) {
	w := on(t, "pytest", fix("pytest"), write("test_more.py", "def test_more(): pass\n"))
	w.repo.Commit(files{"test_other.py": strings.Replace(w.alternating(), "assert", "assert not", 1)})
	require.Contains(t, verdictOf(w.json(3, "run", "Fix it")), "test_other.test_moody failed before the change too, so may be flaky")
}

func TestTheOnlyTestSkippingItselfIsNoEvidence(t *testing.T) {
	w := on(t, "pytest", write("db.py", "rows = 1\n"), write("test_db.py", "import pytest\ndef test_db(): pytest.skip('no database')\n"))
	w.repo.Commit(files{"shop.py": strings.Replace(pythonCode, "-", "+", 1)})
	require.Contains(t, verdictOf(w.json(3, "run", "Add rows")), "Evidence: no test went from failing to passing, so the checks give no evidence")
}

func TestBaselinesThatAreOddButHonest(t *testing.T) {
	for name, c := range map[string]struct {
		runner string
		before files
		work   replies
	}{
		"a module that does not load":     {"pytest", files{"shop.py": "def total(a, b)\n    return a - b\n"}, replies{edit("shop.py", "b)", "b):")}},
		"a package that does not compile": {"go", files{"more.go": "package shop\nvar x int = \"\"\n"}, replies{write("more.go", "package shop\n")}},
		"a script that does not load":     {"jest", files{"shop.js": "oops;" + nodeCode}, replies{edit("shop.js", "oops;", "")}},
		"cases with random names":         {"pytest", files{"test_ids.py": "import pytest, uuid\n@pytest.mark.parametrize('x', [uuid.uuid4().hex])\ndef test_id(x): pass\n"}, nil},
		"a script that names no tests":    {"node", files{"shop.test.js": "require('assert').equal(require('./shop').total(1, 2), 3);\n"}, nil},
		"code that tests a connection":    {"pytest", files{"shop.py": pythonCode + "def test_connection():\n    return True\n"}, nil},
		"no tests yet":                    {"pytest", files{"test_shop.py": ""}, replies{write("test_new.py", projects["pytest"].files["test_shop.py"])}},
	} {
		t.Run(name, func(t *testing.T) {
			w := on(t, c.runner, append(c.work, fix(c.runner))...)
			w.repo.Commit(c.before)
			require.Regexp(t, "Evidence: (`npm test` )?failed before, passes now", verdictOf(w.json(0, "run", "Fix it")))
		})
	}
}

func TestWithNoReportTheExitCodeCountsAndWithNoCheckNothingDoes(t *testing.T) {
	w := newWorld(t, greeting, greet())
	require.Contains(t, verdictOf(w.json(0, "run", "Greet", "--yes")), "failed before, passes now; weaker for `grep -q hello greeting`, which named no tests")
	w.model.Add(greet())
	w.repo.Commit(files{"greenlight.yaml": ""})
	require.Regexp(t, "^OUTCOME_UNVERIFIED(?s:.*)Risk: no check ran", verdictOf(w.json(3, "run", "Greet", "--yes")))
}

func TestAHungOrKilledCheckIsAResultAndLaterOnesDoNotRun(t *testing.T) {
	for ending, code := range map[string]string{"timed out": "sleep 600", "ran out of memory": "python -c 'b\"x\" * (1 << 30)'"} {
		t.Run(ending, func(t *testing.T) {
			w := newWorld(t, greeting, greet()).inDocker(testbed.FullImage)
			w.set("GREENLIGHT_MEMORY=64m", "GREENLIGHT_CHECK_TIMEOUT="+map[string]string{"timed out": "6s"}[ending])
			run := w.json(3, "run", "Greet", "--yes", "--max-plans", "1", "--check", "grep bye greeting || "+code, "--check", "true")
			require.Contains(t, run.GetVerdict().GetSummary(), ending)
			require.Len(t, run.GetVerdict().GetChecks().GetResults(), 1)
		})
	}
}

func TestASlowBaselineDoesNotHoldUpThePlanAndIsThenCached(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker(testbed.BareImage)
	w.set("GREENLIGHT_BASELINE_WAIT=1s", "GREENLIGHT_CHECK=grep hello greeting || { sleep 2; echo the end; false; }")
	run := w.json(3, "run", "Greet")
	require.True(t, run.GetBaseline().GetCutShort())
	require.Contains(t, w.told("planner"), "takes long, and was not waited for")
	require.Equal(t, "the end\n", w.json(3, "approve", run.GetId()).GetBaseline().GetResults()[0].GetOutput())

	w.model.Add(greet())
	w.cli("run", "Greet").exits(3).says("the baseline is known from an earlier run")
	require.Contains(t, w.told("planner"), "the end")
}

func TestACheckOnAnotherPreparedImageRunsTheBaselineThere(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker(testbed.BareImage)
	first := w.json(3, "run", "Greet")
	testbed.Docker(t, "rmi", "--force", first.GetBaseline().GetPreparedImage())
	run := w.json(3, "approve", first.GetId())
	require.NotEqual(t, first.GetBaseline().GetPreparedImage(), run.GetBaseline().GetPreparedImage())
	require.Equal(t, run.GetVerdict().GetChecks().GetPreparedImage(), run.GetBaseline().GetPreparedImage())
}
