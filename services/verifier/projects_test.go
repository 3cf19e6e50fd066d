package verifier_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

type files = testbed.Files

// A project has total(a, b), which subtracts by mistake, and two tests: "adds" fails and "zero" passes.
type project struct {
	check string
	// code is the file with the mistake.
	code  string
	files files
}

const (
	pythonCode  = "def total(a, b):\n    return a - b\n"
	pythonTests = `from shop import total

def test_adds():
    assert total(1, 2) == 3

def test_zero():
    assert total(0, 0) == 0
`
	unittestTests = `import unittest
from shop import total

class Shop(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(total(1, 2), 3)
    def test_zero(self):
        self.assertEqual(total(0, 0), 0)
`
	nodeCode  = "exports.total = (a, b) => a - b;\n"
	nodeTests = `const assert = require('assert');
const { total } = require('./shop.js');
it('adds', () => assert.equal(total(1, 2), 3));
it('zero', () => assert.equal(total(0, 0), 0));
`
	goTests = `package shop

import "testing"

func TestAdds(t *testing.T) {
	if Total(1, 2) != 3 {
		t.Error("wrong total")
	}
}

func TestZero(t *testing.T) {
	if Total(0, 0) != 0 {
		t.Fail()
	}
}
`
	rustCode = `pub fn total(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(total(1, 2), 3); }
    #[test]
    fn zero() { assert_eq!(total(0, 0), 0); }
}
`
)

// projects are by their test runner.
var projects = map[string]project{
	"pytest":   {"pytest -q", "shop.py", files{"shop.py": pythonCode, "test_shop.py": pythonTests}},
	"unittest": {"PYTHONPATH=src python3 -m unittest", "src/shop.py", files{"src/shop.py": pythonCode, "test_shop.py": unittestTests}},
	"go": {"make test", "shop.go", files{
		"go.mod":       "module shop\n\ngo 1.22\n",
		"Makefile":     "test:\n\tsh ci/run.sh\n",
		"ci/run.sh":    "go test -vet=off ./...\n",
		"shop.go":      "package shop\n\nvar Total = func(a, b int) int { return a - b }\n",
		"shop_test.go": goTests,
	}},
	"cargo": {"cargo test --lib", "src/lib.rs", files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		".gitignore": "Cargo.lock\n",
		"src/lib.rs": rustCode,
	}},
	"node":   nodeProject("node --test", "const { it } = require('node:test');\n"+nodeTests),
	"jest":   nodeProject("jest", nodeTests),
	"mocha":  nodeProject("mocha *.test.js", nodeTests),
	"vitest": nodeProject("vitest run --globals", nodeTests),
}

func nodeProject(runner, tests string) project {
	manifest := `{"scripts": {"test": "` + runner + `"}}` + "\n"
	return project{"npm test", "shop.js", files{"shop.js": nodeCode, "shop.test.js": tests, "package.json": manifest}}
}

// A step is one change that the work makes to a project's files.
type step func(*testing.T, files)

type steps = []step

func write(name, content string) step {
	return func(_ *testing.T, f files) { f[name] = content }
}

func prepend(name, line string) step {
	return func(_ *testing.T, f files) { f[name] = line + "\n" + f[name] }
}

func edit(name, old, replacement string) step {
	return func(t *testing.T, f files) {
		require.Equal(t, 1, strings.Count(f[name], old), "%q in %s", old, name)
		f[name] = strings.Replace(f[name], old, replacement, 1)
	}
}

func move(from, to string) step {
	return func(_ *testing.T, f files) {
		f[to] = f[from]
		delete(f, from)
	}
}

func fix(runner string) step { return edit(projects[runner].code, "a - b", "a + b") }
