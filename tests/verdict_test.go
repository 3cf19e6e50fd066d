package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

// The verifier's own tests hold the tables of verdicts. These are the cases that need a whole run.

// alternating gives a test that fails on the runs whose number is even, counted outside any sandbox.
func (w *world) alternating() string {
	return fmt.Sprintf("def test_moody():\n    with open(%q, 'a') as runs:\n        runs.write('x')\n        assert runs.tell() %% 2\n",
		w.file(""))
}

func TestRedFlakyAndBrokenTestsAreToldApartByName(t *testing.T) {
	w := on(t, "pytest", edit("shop.py", "a - b", "3"))
	w.model.Add(doing([]string{"shop.py"}, edit("shop.py", "3", "a + b")))
	w.repo.Commit(files{"test_other.py": "def test_old():\n    assert False\n" + w.alternating()})

	run := w.json(3, "run", "Fix the total", "--known-failures")
	require.Contains(t, verdictOf(run), "OUTCOME_FAILED\nVerdict: `pytest -q`: 1 test failed: test_shop.test_zero\n"+
		"  1 fixed: test_shop.test_adds\n"+
		"  1 broken: test_shop.test_zero\n  1 tolerated: test_other.test_old\n  1 flaky: test_other.test_moody")

	run = w.json(3, "continue", run.GetId())
	require.Regexp(t, "test_shop.test_zero\n```\n(?s:.*)assert 3 == 0", w.told("planner"))
	require.Regexp(t, `^OUTCOME_PASSED\n.*but for 1 known failure(?s:.*)Risk: failed once and passed once: test_other.test_moody`,
		verdictOf(run))
}

func TestAKnownFailureCanBeNamed(t *testing.T) {
	w := on(t, "pytest", fix("pytest"))
	w.repo.Commit(files{"test_other.py": "def test_old():\n    assert False\n"})
	run := w.json(0, "run", "Fix the total", "--known-failures", "test_other.py::test_old", "--must-pass", "test_adds")
	require.Contains(t, verdictOf(run), "but for 1 known failure")
}

func TestWithNoReportTheExitCodeCountsAndWithNoCheckNothingDoes(t *testing.T) {
	w := newWorld(t, greeting, greet())
	require.Contains(t, verdictOf(w.json(0, "run", "Greet",
		"--yes")), "and passes with it; weaker for `grep -q hello greeting`, which named no tests")
	w.model.Add(greet())
	w.repo.Commit(files{"greenlight.yaml": ""})
	require.Regexp(t, "^OUTCOME_UNVERIFIED(?s:.*)Risk: no check ran", verdictOf(w.json(3, "run", "Greet", "--yes")))
}

func TestAHungOrKilledCheckIsAResultAndLaterOnesDoNotRun(t *testing.T) {
	t.Parallel()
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
