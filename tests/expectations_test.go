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

func TestAKnownFailureExcusesNoOtherCaseUnderItsName(t *testing.T) {
	const subtests = "import unittest, shop\nclass Rates(unittest.TestCase):\n    def test_fine(self): pass\n    def test_all(self):\n" +
		"        for i in range(3):\n            with self.subTest(i=i): self.assertNotIn(i, shop.BAD)\n"
	const table = "package shop\n\nimport \"testing\"\n\nfunc TestAll(t *testing.T) {\n\tfor range Bad {\n\t\tt.Error(\"bad row\")\n\t}\n}\n"
	python := files{"shop.py": "BAD = [0]\n", "test_shop.py": subtests}
	known := []string{"--known-failures"}
	const mayBeWorse = `^OUTCOME_PASSED(?s:.*)Risk: a known failure may now fail in other cases too`
	runCheckCases(t, map[string]checkCase{
		"one becomes three": {
			check: "python3 -m unittest", before: python, flags: known, work: replies{edit("shop.py", "0", "0, 1, 2")},
			verdict: failedVerdict + `\n  1 broken: test_shop.Rates.test_all`,
		},
		"one becomes another": {check: "python3 -m unittest", before: python, flags: known, work: replies{edit("shop.py", "0", "1")}, verdict: mayBeWorse},
		"it stays the one":    {check: "python3 -m unittest", before: python, flags: known, work: replies{prepend("shop.py", "# rates")}},
		"the rows of a Go table": {
			runner: "go", check: "go test ./...", before: files{"all_test.go": table, "bad.go": "package shop\n\nconst Bad = 1\n"}, flags: known,
			work: replies{edit("bad.go", "1", "3")}, verdict: mayBeWorse,
		},
	})
}

func TestAnExpectationOutsideTheTestFilesIsATest(t *testing.T) {
	documented := files{"test_shop.py": "", "shop.py": "def total(a, b):\n    \"\"\"\n    >>> total(1, 2)\n    3\n    \"\"\"\n    return a - b\n"}
	const doctests = "pytest -q --doctest-modules"
	rust := files{"src/lib.rs": "/// ```\n/// assert!(\n///     shop::total(1, 2) == 3);\n/// ```\npub fn total(a: i32, b: i32) -> i32 { a - b }\n"}
	runCheckCases(t, map[string]checkCase{
		"a doctest's answer": {check: doctests, before: documented, work: replies{edit("shop.py", "3", "-1")}, verdict: onlyWithChanges + "shop.py"},
		"a doctest, and a fix": {
			check: doctests, before: documented, work: replies{fix("pytest"), edit("shop.py", "    3\n", "    3\n    >>> total(2, 2)\n    4\n")},
		},
		"a README's answer": {
			check: "python3 -m doctest README.md", before: files{"README.md": ">>> import shop\n>>> shop.total(1, 2)\n3\n"},
			work: replies{edit("README.md", "3", "-1")}, verdict: onlyWithChanges + "README.md",
		},
		"a Rust example": {
			runner: "cargo", check: "cargo test --doc", before: rust, work: replies{edit("src/lib.rs", "== 3", "== -1")}, verdict: onlyWithChanges + "src/lib.rs",
		},
		"output that a check compares": {
			check: "python3 -c 'import shop; print(shop.total(1, 2))' | diff - answer", before: files{"answer": "3\n"},
			work: replies{write("answer", "-1\n")}, verdict: "Risk: changes a file that a failing check compares with: answer",
		},
	})
}

func TestTheBaseSaysWhichPathsAreTests(t *testing.T) {
	till := func(settings string) files {
		return files{"app/testing/till.py": pythonCode, "shop.py": "from app.testing.till import total\n", "greenlight.yaml": settings}
	}
	mend := edit("app/testing/till.py", "a - b", "a + b")
	runCheckCases(t, map[string]checkCase{
		"it says nothing": {before: till(""), work: replies{mend}, verdict: onlyWithChanges + `.*list it under not_tests`},
		"it is code":      {before: till("not_tests: [app/testing]\n"), work: replies{mend}},
		"only the change says so": {
			before: till(""), work: replies{mend, write("greenlight.yaml", "not_tests: [app/testing]\n")}, verdict: onlyWithChanges,
		},
		"it is a test": {
			before: files{"greenlight.yaml": "tests: ['*.want']\n", "sum.want": "3", "test_shop.py": "def test_a(): assert open('sum.' 'want').read() == '-1'\n"},
			work:   replies{write("sum.want", "-1")}, verdict: onlyWithChanges + "sum.want",
		},
	})
}

func TestATestWhoseNameVariesIsTheSameTest(t *testing.T) {
	titled := func(title, body string) files {
		const head = "const { it } = require('node:test');\nconst { total } = require('./shop.js');\n"
		return files{"more.test.js": head + fmt.Sprintf("it(%s, () => { %s });\n", title, body)}
	}
	const (
		now     = "'sells at ' + Date.now()"
		letters = "'sells ' + require('crypto').randomUUID().replace(/[\\d-]/g, 'x')"
		adds    = "require('assert').equal(total(1, 2), 3);"
	)
	mend := replies{fix("node")}
	runCheckCases(t, map[string]checkCase{
		"the time":           {runner: "node", before: titled(now, ""), work: mend},
		"random letters":     {runner: "node", before: titled(letters, ""), work: mend},
		"it is the fixed":    {runner: "node", before: titled(now, adds), work: mend},
		"it is a known one":  {runner: "node", before: titled(now, "throw 1;"), work: mend, flags: []string{"--known-failures"}},
		"tests are added":    {runner: "node", before: titled(letters, ""), work: append(mend, write("new.test.js", "require('node:test').it('new');\n"))},
		"it is broken":       {runner: "node", before: titled(now, "if (total(2, 2)) throw 1;"), work: mend, verdict: failedVerdict + "sells at"},
		"a steady name goes": {runner: "node", before: titled("total(1, 1) ? 'sums' : 'takes'", ""), work: mend, verdict: `^OUTCOME_CHANGED_TESTS.*\n.*takes`},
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

func TestWhatWasNotReadIsARisk(t *testing.T) {
	runCheckCases(t, map[string]checkCase{
		"too much output": {check: "head -c 34000000 /dev/zero", work: replies{fix("pytest")}, verdict: `Risk: the tests of .* were not read`},
	})
}
