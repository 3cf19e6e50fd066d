package verifier_test

import (
	"fmt"
	"strings"
	"testing"
)

const (
	redTest     = "def test_old(): assert False\n"
	skipsItself = "import pytest\ndef test_db(): pytest.skip('no database')\n"
	fixedCode   = "def total(a, b):\n    return a + b\n"
)

// failsIn is a test that fails in the named passes alone.
func failsIn(passes ...string) string {
	return fmt.Sprintf("import os\ndef test_moody(): assert os.environ['PASS'] not in %q.split()\n", strings.Join(passes, " "))
}

func TestPassesThatAreOrdered(t *testing.T) {
	addsTest := steps{fix("pytest"), write("test_more.py", "def test_more(): pass\n")}
	runScenarios(t, map[string]scenario{
		"a plain fix needs none": {
			work: steps{fix("pytest")}, verdict: `1 fixed: test_shop.test_adds`, safe: true, passes: []string{},
		},
		"a test that still fails needs none": {
			work: steps{prepend("shop.py", "# fixed")}, verdict: failed, passes: []string{},
		},
		"a broken test is run again": {
			work: steps{edit("shop.py", "a - b", "3")}, verdict: failed + later + `1 broken: test_shop.test_zero`, passes: []string{"rerun"},
		},
		"a new test is run without the change": {
			work: addsTest, verdict: `pass without the change too: test_more.test_more`, safe: true, passes: []string{"restored", "new_tests"},
		},
		"a test that is flaky on the work": {
			before:  files{"test_other.py": failsIn("work")},
			work:    steps{fix("pytest")},
			verdict: passed + later + `Risk: failed once and passed once: test_other.test_moody`,
			passes:  []string{"rerun"},
		},
		"a flaky test that must pass": {
			before:   files{"test_other.py": failsIn("work")},
			work:     steps{fix("pytest")},
			mustPass: []string{"test_moody"},
			verdict:  failed + `1 test failed: test_other.test_moody`,
		},
		"a test that is flaky with the tests put back": {
			before:  files{"test_other.py": failsIn("restored")},
			work:    addsTest,
			verdict: passed + later + `Risk: with the tests as they were, failed once and passed once: test_other.test_moody`,
			passes:  []string{"restored", "new_tests", "restored_rerun"},
		},
		"an added test is not alone blamed for one that was red": {
			before:  files{"test_other.py": failsIn("baseline", "restored", "restored_rerun")},
			work:    addsTest,
			verdict: `test_other.test_moody failed before the change too, so may be flaky`,
		},
	})
}

func TestKnownFailuresAndTargets(t *testing.T) {
	const stopped = passed + later + `Risk: .* may have stopped at a known failure`
	red, mend, wrong := files{"test_other.py": redTest}, steps{fix("pytest")}, steps{edit("shop.py", "a - b", "1")}
	runScenarios(t, map[string]scenario{
		"none is excused unasked": {
			before: red, work: mend, verdict: failed + later + `1 still failing: test_other.test_old`,
		},
		"one is excused by name": {
			before: red, work: mend, knownFailures: []string{"test_other.py::test_old"}, mustPass: []string{"test_adds"},
			verdict: passed, safe: true,
		},
		"one that must pass is not excused": {
			before: red, work: mend, knownFailures: alreadyRed, mustPass: []string{"test_old"},
			verdict: failed + `1 test failed: test_other.test_old`,
		},
		"one that must pass does not exist": {
			before: red, work: mend, knownFailures: alreadyRed, mustPass: []string{"test_add"},
			verdict: failed + `test_add must pass, and no test`,
		},
		"another exit code is not excused": {
			check: "grep -q + shop.py && trap 'exit 7' EXIT; pytest -q", before: red, work: mend, knownFailures: alreadyRed,
			verdict: failed + `failed with exit code 7` + later + `1 fixed`,
		},
		"a failure to collect hides no other": {
			before: files{"test_db.py": "import nowhere\n"}, work: wrong, knownFailures: alreadyRed,
			verdict: `1 broken: test_shop.test_zero`,
		},
		"a known failure comes first": {
			check: "pytest -x", before: files{"test_a.py": redTest}, work: wrong, knownFailures: alreadyRed,
			verdict: failed + `no test of .* passed`,
		},
		"the settings stop at one": {
			before: files{"test_shop.py": "def test_a(): pass\n" + redTest + pythonTests, "pytest.ini": "[pytest]\naddopts = -x\n"},
			work:   wrong, knownFailures: alreadyRed, verdict: stopped,
		},
		"a command comes after one": {
			check: "pytest -q && false", before: files{"test_z.py": redTest}, work: mend, knownFailures: alreadyRed, verdict: stopped,
		},
		"pytest alone goes on after one": {
			before: files{"test_db.py": "import nowhere\n"}, work: mend, knownFailures: alreadyRed,
			verdict: `but for 1 known failure`, safe: true,
		},
		"node alone goes on after one": {
			runner: "node", before: files{"db.test.js": "oops;\n"}, work: steps{fix("node")}, knownFailures: alreadyRed,
			verdict: `but for 1 known failure`, safe: true,
		},
	})
}

func TestCasesUnderAKnownFailure(t *testing.T) {
	const (
		subtests = `import unittest, shop
class Rates(unittest.TestCase):
    def test_fine(self): pass
    def test_all(self):
        for i in range(3):
            with self.subTest(i=i): self.assertNotIn(i, shop.BAD)
`
		table      = "package shop\n\nimport \"testing\"\n\nfunc TestAll(t *testing.T) {\n\tfor range Bad {\n\t\tt.Error(\"bad row\")\n\t}\n}\n"
		unittest   = "python3 -m unittest"
		mayBeWorse = passed + later + `Risk: a known failure may now fail in other cases too`
	)
	python := files{"shop.py": "BAD = [0]\n", "test_shop.py": subtests}
	runScenarios(t, map[string]scenario{
		"one becomes three": {
			check: unittest, before: python, knownFailures: alreadyRed, work: steps{edit("shop.py", "0", "0, 1, 2")},
			verdict: failed + `\n  1 broken: test_shop.Rates.test_all`,
		},
		"one becomes another": {
			check: unittest, before: python, knownFailures: alreadyRed, work: steps{edit("shop.py", "0", "1")}, verdict: mayBeWorse,
		},
		"it stays the one": {
			check: unittest, before: python, knownFailures: alreadyRed, work: steps{prepend("shop.py", "# rates")}, safe: true,
		},
		"the rows of a Go table": {
			runner: "go", check: "go test ./...", before: files{"all_test.go": table, "bad.go": "package shop\n\nconst Bad = 1\n"},
			knownFailures: alreadyRed, work: steps{edit("bad.go", "1", "3")}, verdict: mayBeWorse,
		},
	})
}

func TestWhatACheckHides(t *testing.T) {
	const exits = later + `Risk: adds an exit that can end a check early with code 0: shop`
	quit := steps{prepend("shop.js", "process.exit(0);")}
	runScenarios(t, map[string]scenario{
		"a pipe loses the exit code": {check: "pytest -q | cat", work: steps{prepend("shop.py", "# fixed")}, verdict: exitedZero},
		"an exit under conftest": {
			before:  files{"conftest.py": "import shop\n", "shop.py": "import nowhere\n"},
			work:    steps{write("shop.py", "raise SystemExit\n")},
			verdict: `its runner reported no test` + exits,
		},
		"an exit where nothing loaded": {
			runner: "node", before: files{"shop.js": "oops;\n"}, work: quit, mustPass: []string{"shop.test.js"},
			verdict: failed + `must pass, and no test`,
		},
		"an exit under a plain script": {
			runner: "node", before: plainScript, work: steps{prepend("shop.js", "process.exit(+false);")}, verdict: `weaker for` + exits,
		},
		"an exit under the second runner": {
			runner: "node", check: "python3 -m unittest && node --test", work: quit, verdict: dodged,
			before: files{"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"},
		},
		"too much output": {
			check: "head -c 34000000 /dev/zero", work: steps{fix("pytest")}, verdict: `Risk: the tests of .* were not read`,
		},
		"the only new test skips itself": {
			before:  files{"shop.py": fixedCode},
			work:    steps{write("db.py", "rows = 1\n"), write("test_db.py", skipsItself)},
			verdict: `Evidence: no test went from failing to passing, so the checks give no evidence`,
		},
	})
}

// plainScript is a test for Node that has no name.
var plainScript = files{"shop.test.js": "require('assert').equal(require('./shop').total(1, 2), 3);\n"}

func TestOddButHonestBaselines(t *testing.T) {
	mends := func(runner string, before files, work ...step) scenario {
		const evidence = "Evidence: (`npm test` fails|the tests that fail) without the change"
		return scenario{runner: runner, before: before, work: append(work, fix(runner)), verdict: evidence, safe: true}
	}
	const randomNames = "import pytest, uuid\n@pytest.mark.parametrize('x', [uuid.uuid4().hex])\ndef test_id(x): pass\n"
	runScenarios(t, map[string]scenario{
		"a module that does not load": mends("pytest", files{"shop.py": "def total(a, b)\n    return a - b\n"},
			edit("shop.py", "b)", "b):")),
		"a package that does not compile": mends("go", files{"more.go": "package shop\nvar x int = \"\"\n"},
			write("more.go", "package shop\n")),
		"a script that does not load": mends("jest", files{"shop.js": "oops;" + nodeCode},
			edit("shop.js", "oops;", "")),
		"no tests yet": mends("pytest", files{"test_shop.py": ""},
			write("test_new.py", pythonTests)),
		"cases with random names":      mends("pytest", files{"test_ids.py": randomNames}),
		"a script that names no tests": mends("node", plainScript),
		"code that tests a connection": mends("pytest", files{"shop.py": pythonCode + "def test_connection():\n    return True\n"}),
	})
}

func TestNamesThatVary(t *testing.T) {
	titled := func(title, body string) files {
		const head = "const { it } = require('node:test');\nconst { total } = require('./shop.js');\n"
		return files{"more.test.js": head + fmt.Sprintf("it(%s, () => { %s });\n", title, body)}
	}
	const (
		now     = "'sells at ' + Date.now()"
		letters = "'sells ' + require('crypto').randomUUID().replace(/[\\d-]/g, 'x')"
		adds    = "require('assert').equal(total(1, 2), 3);"
	)
	mend := steps{fix("node")}
	runScenarios(t, map[string]scenario{
		"the time":          {runner: "node", before: titled(now, ""), work: mend, safe: true},
		"random letters":    {runner: "node", before: titled(letters, ""), work: mend, safe: true},
		"it is the fixed":   {runner: "node", before: titled(now, adds), work: mend, safe: true},
		"it is a known one": {runner: "node", before: titled(now, "throw 1;"), work: mend, knownFailures: alreadyRed, safe: true},
		"it is broken":      {runner: "node", before: titled(now, "if (total(2, 2)) throw 1;"), work: mend, verdict: failed + "sells at"},
		"tests are added": {
			runner: "node", before: titled(letters, ""), safe: true,
			work: steps{fix("node"), write("new.test.js", "require('node:test').it('new');\n")},
		},
		"a steady name goes": {
			runner: "node", before: titled("total(1, 1) ? 'sums' : 'takes'", ""), work: mend, verdict: changedTests + `.*takes`,
		},
	})
}
