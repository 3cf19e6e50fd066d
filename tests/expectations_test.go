package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

func TestTheBaseSaysWhichPathsAreTests(t *testing.T) {
	till := func(settings string) files {
		return files{"app/testing/till.py": pythonCode, "shop.py": "from app.testing.till import total\n", "greenlight.yaml": settings}
	}
	mend := edit("app/testing/till.py", "a - b", "a + b")
	runCheckCases(t, map[string]checkCase{
		"it is code": {before: till("not_tests: [app/testing]\n"), work: replies{mend}},
		"only the change says so": {
			before: till(""), work: replies{mend, write("greenlight.yaml", "not_tests: [app/testing]\n")}, verdict: onlyWithChanges,
		},
		"it is a test": {
			before: files{
				"greenlight.yaml": "tests: ['*.want']\n",
				"sum.want":        "3",
				"test_shop.py":    "def test_a(): assert open('sum.' 'want').read() == '-1'\n",
			},
			work: replies{write("sum.want", "-1")}, verdict: onlyWithChanges + "sum.want",
		},
	})
}

func TestAFlakyTestIsRerunInThePassWithTheTestsPutBack(t *testing.T) {
	w := on(t, "pytest", fix("pytest"), write("test_more.py", "def test_more(): pass\n"))
	// The baseline and the work come first, so the third run is that pass.
	w.repo.Commit(files{"test_other.py": strings.Replace(w.alternating(), "% 2", "!= 3", 1)})
	verdict := verdictOf(w.json(3, "run", "Fix it"))
	require.Regexp(t, `^OUTCOME_PASSED(?s:.*)Risk: with the tests as they were, failed once and passed once: test_other.test_moody`, verdict)
}

func TestAFailureFromACachedBaselineExcusesNothing(t *testing.T) {
	var calls atomic.Int32
	luck := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) { fmt.Fprint(reply, calls.Add(1)) }))
	t.Cleanup(luck.Close)
	w := newWorld(t, greeting, script{Planner: greet().Planner}).inDocker(testbed.FullImage)
	// The test fails by chance on its first run, and for good once the greeting changes.
	w.repo.Commit(files{"test_a.py": fmt.Sprintf("import os\ndef test_fine(): pass\ndef test_bye():\n"+
		"    assert int(os.popen('curl -s --noproxy \"\" %s').read()) > 1\n    assert 'bye' in open('greeting').read()\n", luck.URL)})
	w.set("GREENLIGHT_CHECK=pytest -q", "GREENLIGHT_ALLOW_HOST=127.0.0.1", "GREENLIGHT_ALLOW_NETWORK=127.0.0.1/32")
	require.EqualValues(t, 1, w.json(3, "run", "Greet").GetBaseline().GetResults()[0].GetFailed())

	w.model.Add(greet())
	run := w.json(3, "run", "Greet", "--yes", "--known-failures", "--max-plans", "1")
	require.Contains(t, verdictOf(run), "1 broken: test_a.test_bye")
}
