package tests

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A project has total(a, b), which subtracts by mistake, and two tests: "adds" fails and "zero" passes.
type project struct {
	// needs is a command that works if this machine has the runner.
	needs, check string
	// code is the file with the mistake.
	code  string
	files files
}

const (
	pythonCode = "def total(a, b):\n    return a - b\n"
	nodeCode   = "exports.total = (a, b) => a - b;\n"
	nodeTests  = "const assert = require('assert');\nconst { total } = require('./shop.js');\n" +
		"it('adds', () => assert.equal(total(1, 2), 3));\nit('zero', () => assert.equal(total(0, 0), 0));\n"
)

func nodeProject(runner, tests string) project {
	program, _, _ := strings.Cut(runner, " ")
	return project{program + " --version", "npm test", "shop.js", files{
		"shop.js": nodeCode, "shop.test.js": tests, "package.json": `{"scripts": {"test": "` + runner + `"}}` + "\n",
	}}
}

var projects = map[string]project{
	"pytest": {"pytest --version", "pytest -q", "shop.py", files{
		"shop.py": pythonCode,
		"test_shop.py": "from shop import total\n\ndef test_adds():\n    assert total(1, 2) == 3\n\ndef test_zero():\n" +
			"    assert total(0, 0) == 0\n",
	}},
	"unittest": {"python3 --version", "PYTHONPATH=src python3 -m unittest", "src/shop.py", files{
		"src/shop.py": pythonCode, "test_shop.py": "import unittest\nfrom shop import total\n\nclass Shop(unittest.TestCase):\n" +
			"    def test_adds(self):\n        self.assertEqual(total(1, 2), 3)\n    def test_zero(self):\n" +
			"        self.assertEqual(total(0, 0), 0)\n",
	}},
	"go": {"go version", "make test", "shop.go", files{
		"go.mod": "module shop\n\ngo 1.22\n", "Makefile": "test:\n\tsh ci/run.sh\n", "ci/run.sh": "go test -vet=off ./...\n",
		"shop.go": "package shop\n\nvar Total = func(a, b int) int { return a - b }\n",
		"shop_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestAdds(t *testing.T) {\n\tif Total(1, 2) != 3 {\n" +
			"\t\tt.Error(\"wrong total\")\n\t}\n}\n\n" +
			"func TestZero(t *testing.T) {\n\tif Total(0, 0) != 0 {\n\t\tt.Fail()\n\t}\n}\n",
	}},
	"cargo": {"cargo --version", "cargo test --lib", "src/lib.rs", files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", ".gitignore": "Cargo.lock\n",
		"src/lib.rs": "pub fn total(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n" +
			"    #[test]\n    fn adds() { assert_eq!(total(1, 2), 3); }\n    #[test]\n    fn zero() { assert_eq!(total(0, 0), 0); }\n}\n",
	}},
	"node":   nodeProject("node --test", "const { it } = require('node:test');\n"+nodeTests),
	"jest":   nodeProject("jest", nodeTests),
	"mocha":  nodeProject("mocha *.test.js", nodeTests),
	"vitest": nodeProject("vitest run --globals", nodeTests),
}

// toolchains lends this machine's runners, and its warm Go cache, to the local sandbox.
var toolchains = sync.OnceValue(func() []string {
	home, _ := os.UserHomeDir()
	cache, _ := exec.Command("go", "env", "GOCACHE").Output()
	runners, _ := filepath.Abs("../bin/runners/node_modules/.bin")
	return []string{
		"PATH=" + runners + ":" + os.Getenv("PATH"), "RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")),
		"GREENLIGHT_SANDBOX_ENV=GOCACHE=" + strings.TrimSpace(string(cache)),
	}
})

// hasRunner asks each runner at most once whether it works here, as that takes a good part of a test's time.
var hasRunner = func() map[string]func() bool {
	probes := map[string]func() bool{}
	for runner, p := range projects {
		probes[runner] = sync.OnceValue(func() bool {
			probe := exec.Command("sh", "-c", p.needs)
			probe.Env = append(os.Environ(), toolchains()...)
			return probe.Run() == nil
		})
	}
	return probes
}()

// on gives a world with a runner's project, and a model that may change anything and does this work.
func on(t *testing.T, runner string, work ...modeltest.Reply) *world {
	p := projects[runner]
	w := newWorld(t, p.files, doing([]string{"**"}, work...))
	w.set(append(toolchains(), "GREENLIGHT_CHECK="+p.check, "GREENLIGHT_MAX_PLANS=1", "GREENLIGHT_YES=true")...)
	if !hasRunner[runner]() {
		t.Skip("needs " + runner)
	}
	return w
}

func fix(runner string) modeltest.Reply { return edit(projects[runner].code, "a - b", "a + b") }

func verdictOf(run *pb.Run) string {
	return testbed.VerdictFields(run.GetVerdict())
}

func TestEachRunnerNamesItsTestsFromTheOrdinaryCommand(t *testing.T) {
	t.Parallel()
	for runner := range projects {
		t.Run(runner, func(t *testing.T) {
			w := on(t, runner, fix(runner))
			run := w.json(0, "run", "Fix the total", "--must-pass", "*dds")
			require.Regexp(t, `(?i)\(1 failed, 1 passed\):\s+.*adds\n`+"```"+`(?s:.*)(-1|wrong total)`, w.told("planner"))
			require.Regexp(t, `(?i)^OUTCOME_PASSED\n.*\n  1 fixed: .*adds\nEvidence: the tests that fail .*adds\nReview: .*$`, verdictOf(run))
		})
	}
}
