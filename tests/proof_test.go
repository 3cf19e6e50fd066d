package tests

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A proofCase is a project whose change mends the function fix, and adds the functions tested and untested.
type proofCase struct {
	needs, check string
	others       files
	// code has a verb for what fix returns, and one for the new functions. test has one for the new tests.
	codePath, code, newCode string
	testPath, test, newTest string
}

var proofCases = map[string]proofCase{
	"Go": {
		needs: "go", check: "go test ./...", others: files{"go.mod": "module shop\n"},
		codePath: "shop.go", code: "package shop\n\nfunc Fix() int {\n\treturn %d\n}\n%s",
		newCode:  "\nfunc Tested(n int) bool {\n\treturn n > 9\n}\n\nfunc Untested(n int) bool {\n\treturn n > 5\n}\n",
		testPath: "shop_test.go", test: "package shop\n\nimport \"testing\"\n\nfunc TestOld(*testing.T) {}\n%s",
		newTest: "\nfunc TestNew(t *testing.T) {\n\tif Fix() != 2 || !Tested(10) {\n\t\tt.Fail()\n\t}\n}\n",
	},
	"Python": {
		needs: "pytest", check: "pytest -q",
		codePath: "shop.py", code: "def fix():\n    return %d\n%s",
		newCode:  "\n\ndef tested(n):\n    return n > 9\n\n\ndef untested(n):\n    return n > 5\n",
		testPath: "test_shop.py", test: "import shop\n\n\ndef test_old():\n    pass\n%s",
		newTest: "\n\ndef test_new():\n    assert shop.fix() == 2 and shop.tested(10)\n",
	},
	"JavaScript": {
		needs: "node", check: "node --test",
		codePath: "shop.mjs", code: "export function fix() {\n  return %d;\n}\n%s",
		newCode:  "\nexport function tested(n) {\n  return n > 9;\n}\n\nexport function untested(n) {\n  return n > 5;\n}\n",
		testPath: "shop.test.mjs",
		test: "import test from 'node:test';\nimport assert from 'node:assert';\n" +
			"import * as shop from './shop.mjs';\ntest('old', () => {});\n%s",
		newTest: "test('new', () => assert(shop.fix() === 2 && shop.tested(10)));\n",
	},
	"Rust": {
		needs: "cargo", check: "cargo test --offline --test shop",
		others:   files{"Cargo.toml": "[package]\nname = \"shop\"\nedition = \"2021\"\n"},
		codePath: "src/lib.rs", code: "pub fn fix() -> u8 {\n    %d\n}\n%s",
		newCode:  "\npub fn tested(n: u8) -> bool {\n    n > 9\n}\n\npub fn untested(n: u8) -> bool {\n    n > 5\n}\n",
		testPath: "tests/shop.rs", test: "#[test]\nfn old() {}\n%s",
		newTest: "\n#[test]\nfn new() {\n    assert!(shop::fix() == 2 && shop::tested(10));\n}\n",
	},
}

func marksOf(run *pb.Run) (marks []string) {
	for _, hunk := range run.GetVerdict().GetHunkProof().GetHunks() {
		marks = append(marks, runs.Words(hunk.GetMark(), "MARK_"))
	}
	return marks
}

func TestAProofMarksEachHunkWithARealRunner(t *testing.T) {
	for name, c := range proofCases {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(c.needs); err != nil {
				t.Skip("needs " + c.needs)
			}
			w := withNoModel(t, files{c.codePath: fmt.Sprintf(c.code, 1, ""), c.testPath: fmt.Sprintf(c.test, "")})
			w.repo.Write(c.others)
			w.repo.Commit(files{"README": ""})
			w.repo.Commit(files{c.codePath: fmt.Sprintf(c.code, 2, c.newCode), c.testPath: fmt.Sprintf(c.test, c.newTest)})
			said := w.cli(append(hostTools(), "verify", "HEAD~1..HEAD", "--check", c.check, "--setup", "true",
				"--require-proof", "--proof-time", "10m", "--json")...).exits(3)
			run := said.run()
			require.Equal(t, []string{"noticed", "guarded", "unnoticed"}, marksOf(run), said.stderr)
			said.says("unnoticed  "+runs.Place(run.GetVerdict().GetHunkProof().GetHunks()[2]), "n <= 5")
		})
	}
}

// hostTools are the flags by which a local sandbox, which has a home of its own, finds this machine's toolchains and Go's warm cache.
func hostTools() []string {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	return []string{
		"--sandbox-env=RUSTUP_HOME=" + home + "/.rustup",
		"--sandbox-env=GOCACHE=" + cache + "/go-build",
	}
}

// asserting is a check that names no tests, and fails as an assertion does.
const asserting = `sh test_sum.sh || { echo AssertionError; exit 1; }`

func TestARequiredProofSendsUnnoticedHunksBackForTests(t *testing.T) {
	s := doing([]string{"sum.py"}, write("sum.py", "total = 1 + 2\n"))
	w := newWorld(t, files{"sum.py": "total = 0\n", "test_sum.sh": "true\n"}, s)
	w.model.Add(doing([]string{"test_sum.sh"}, write("test_sum.sh", "true\ngrep -q '1 + 2' sum.py\n")))
	run := w.json(0, "run", "Add up", "--check", asserting, "--require-proof", "--proof-time", "10m", "--auto-approve", "all")
	require.Contains(t, w.told("planner"), "sum.py:1: the tests still pass with line 1 as `total = 1 - 2`")
	require.Equal(t, []string{"noticed"}, marksOf(run))
	require.Len(t, run.GetPlans(), 2)
}

func TestAProofThatRunsOutOfTimeProvesNothing(t *testing.T) {
	w := withNoModel(t, files{"sum.py": "total = 0\n", "test_sum.sh": "grep -q total sum.py\n"})
	w.repo.Commit(files{"sum.py": "total = 3\n"})
	require.Equal(t, []string{"not tried"}, marksOf(w.json(0, "verify", "main", "--check", asserting, "--proof-time", "1ns")))
	w.cli("verify", "main", "--check", asserting, "--proof-time", "1ns", "--require-proof").exits(3).says("not tried  sum.py:1")
	w.cli("verify", "main", "--proof-time", "0", "--require-proof").exits(2).says("needs time for proof")
}

func TestAFlakyTestIsNoProof(t *testing.T) {
	// It fails once, the first time that it meets the old code beside the new file.
	flaky := "if [ -e new.md ] && grep -q 0 sum.py && mkdir " + t.TempDir() + "/failed; then exit 1; fi\n"
	w := withNoModel(t, files{"sum.py": "total = 0\n", "test_sum.sh": flaky})
	w.repo.Commit(files{"sum.py": "total = 3\n", "new.md": "Text.\n"})
	require.Equal(t, []string{"unnoticed"}, marksOf(w.json(0, "verify", "main", "--check", asserting, "--proof-time", "10m")))
}

func TestACheckThatCannotRunTwiceGetsANewSandboxForEachTrial(t *testing.T) {
	w := withNoModel(t, files{"a.py": "a = 0\n", "b.py": "b = 0\n", "test_sum.sh": "grep -q 1 a.py && grep -q 1 b.py\n"})
	w.repo.Commit(files{"a.py": "a = 1\n", "b.py": "b = 1\n"})
	run := w.json(0, "verify", "main", "--check", "mkdir out || exit; "+asserting, "--proof-time", "10m")
	require.Equal(t, []string{"noticed", "noticed"}, marksOf(run))
}
