package verifier_test

import (
	"testing"
)

func TestWhatCountsAsATest(t *testing.T) {
	const (
		helper = "def same(a, b):\n    assert a == b\n"
		rates  = "import pytest, shop\n@pytest.mark.parametrize('r', shop.RATES)\ndef test_rate(r): assert '-' not in r\n"
	)
	usesHelper := func(module string) string {
		return "import shop, " + module + " as s\ndef test_adds(): s.same(shop.total(1, 2), 3)\n"
	}
	runScenarios(t, map[string]scenario{
		"a test of another name": {
			check:   "pytest -q check.py",
			before:  files{"check.py": pythonTests},
			work:    steps{edit("check.py", "== 3", "== -1")},
			verdict: onlyWithChanges + `check.py`,
		},
		"a helper of the tests": {
			before:  files{"testing/same.py": helper, "test_shop.py": usesHelper("testing.same")},
			work:    steps{edit("testing/same.py", "a == b", "True")},
			verdict: onlyWithChanges + `testing/same.py`,
		},
		"a helper among the code": {
			before:  files{"same.py": helper, "test_shop.py": usesHelper("same")},
			work:    steps{edit("same.py", "a == b", "True")},
			verdict: `Risk: changes or removes an assertion outside the tests: same.py`,
		},
		"expected values": {
			before: files{
				"expected/sum.txt": "3",
				"one.txt":          "1",
				"test_shop.py":     "def test_adds(): assert open('one.txt').read() == open('expected/sum.txt').read()\n",
			},
			work:    steps{write("one.txt", "0\n"), write("expected/sum.txt", "0\n")},
			verdict: onlyWithChanges + `expected/sum.txt` + later + `Risk: changes data that a test names: one.txt`,
		},
		"a script in another folder": {
			check:   "cd ci && sh check.sh",
			before:  files{"ci/check.sh": "false\n"},
			work:    steps{write("ci/check.sh", "true\n")},
			verdict: onlyWithChanges + `ci/check.sh`,
		},
		"an old test is gutted": {
			before:  files{"shop.py": fixedCode},
			work:    steps{write("test_shop.py", pythonTests+"def test_adds(): pass\ndef test_new(): pass\n")},
			verdict: `Risk: changes existing tests`,
		},
		"data names a case": {
			before:  files{"shop.py": "RATES = ['-7,5']\n", "test_shop.py": rates},
			work:    steps{edit("shop.py", "-7", "7")},
			verdict: changedTests + `.*no longer ran: "test_shop.test_rate\[-7,5\]"`,
		},
	})
}

func TestExpectationsOutsideTheTestFiles(t *testing.T) {
	const (
		doctests = "pytest -q --doctest-modules"
		rust     = "/// ```\n/// assert!(\n///     shop::total(1, 2) == 3);\n/// ```\npub fn total(a: i32, b: i32) -> i32 { a - b }\n"
		python   = `def total(a, b):
    """
    >>> total(1, 2)
    3
    """
    return a - b
`
	)
	documented := files{"test_shop.py": "", "shop.py": python}
	runScenarios(t, map[string]scenario{
		"a doctest's answer": {
			check:   doctests,
			before:  documented,
			work:    steps{edit("shop.py", "3", "-1")},
			verdict: onlyWithChanges + "shop.py",
		},
		"a doctest, and a fix": {
			check:  doctests,
			before: documented,
			work:   steps{fix("pytest"), edit("shop.py", "    3\n", "    3\n    >>> total(2, 2)\n    4\n")},
			safe:   true,
		},
		"a README's answer": {
			check:   "python3 -m doctest README.md",
			before:  files{"README.md": ">>> import shop\n>>> shop.total(1, 2)\n3\n"},
			work:    steps{edit("README.md", "3", "-1")},
			verdict: onlyWithChanges + "README.md",
		},
		"a Rust example": {
			runner:  "cargo",
			check:   "cargo test --doc",
			before:  files{"src/lib.rs": rust},
			work:    steps{edit("src/lib.rs", "== 3", "== -1")},
			verdict: onlyWithChanges + "src/lib.rs",
		},
		"output that a check compares": {
			check:   "python3 -c 'import shop; print(shop.total(1, 2))' | diff - answer",
			before:  files{"answer": "3\n"},
			work:    steps{write("answer", "-1\n")},
			verdict: "Risk: changes a file that a failing check compares with: answer",
		},
	})
}

func TestTheSpecSaysWhichPathsAreTests(t *testing.T) {
	till := files{"app/testing/till.py": pythonCode, "shop.py": "from app.testing.till import total\n"}
	mend := steps{edit("app/testing/till.py", "a - b", "a + b")}
	runScenarios(t, map[string]scenario{
		"it says nothing": {before: till, work: mend, verdict: onlyWithChanges + `.*list it under not_tests`},
		"it is code":      {before: till, work: mend, notTests: []string{"app/testing"}, safe: true},
		"it is a test": {
			before:  files{"sum.want": "3", "test_shop.py": "def test_a(): assert open('sum.' 'want').read() == '-1'\n"},
			tests:   []string{"*.want"},
			work:    steps{write("sum.want", "-1")},
			verdict: onlyWithChanges + "sum.want",
		},
	})
}
