package hooks_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
)

type files = map[string]string

// A runner has a project in which the test "adds" passes.
type runner struct {
	// needs is a command that works if this machine has it.
	needs string
	files files
}

const (
	nodeTest = "it('adds', () => {});\n"
	goTest   = "package shop\n\nimport \"testing\"\n\nfunc Test_adds(t *testing.T) {}\n"
)

var runners = map[string]runner{
	"pytest": {"pytest --version", files{"test_shop.py": "def test_adds(): pass\n"}},
	"unittest": {"python3 --version",
		files{"test_shop.py": "import unittest\nclass Shop(unittest.TestCase):\n    def test_adds(self): pass\n"}},
	"go":     {"go version", files{"go.mod": "module shop\n\ngo 1.22\n", "shop_test.go": goTest}},
	"jest":   {"jest --version", files{"package.json": "{}", "shop.test.js": nodeTest}},
	"vitest": {"vitest --version", files{"package.json": "{}", "shop.test.js": nodeTest}},
	"mocha":  {"mocha --version", files{"package.json": "{}", "test/shop.js": nodeTest}},
	"node":   {"node --version", files{"shop.test.js": "const { it } = require('node:test');\n" + nodeTest}},
	"cargo": {"cargo --version", files{
		"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "#[test]\nfn adds() {}\n#[cfg(slow)]\n#[test]\nfn slow() { panic!() }\n",
	}},
}

var (
	slowGo = files{"slow_test.go": "//go:build slow\n\npackage shop\n\nimport \"testing\"\n\nfunc TestSlow(t *testing.T) { t.Fail() }\n"}
	// nestedGo passes only if the `go test` that it starts is as quiet as usual.
	nestedGo = files{"inner/a_test.go": goTest, "outer_test.go": `package shop
import ("os/exec"; "strings"; "testing")
func TestOuter(t *testing.T) {
	if out, _ := exec.Command("go", "test", "./inner").Output(); !strings.HasPrefix(string(out), "ok") { t.Fatal(string(out)) }
}`}
	// goTool is a build tool that runs the tests.
	goTool = `package main
import ("os"; "os/exec")
func main() {
	test := exec.Command("go", "test", ".")
	test.Stdout = os.Stdout
	if test.Run() != nil { os.Exit(1) }
}`
	slowPython = "import pytest\n@pytest.mark.slow\ndef test_slow(): assert False\n"
	// vetoes is a reporter for Jest or Vitest that fails the run.
	vetoes = "module.exports = class { onRunComplete() {} getLastError() { return new Error('no'); }\n" +
		"onFinished() { process.exitCode = 1; } onTestRunEnd() { process.exitCode = 1; } };\n"
)

// A scenario is a check, and the project's own settings for its runner.
type scenario struct {
	runner, setup, check string
	files                files
	passes               bool
	// unnamed is set where the hook must stay out, or the project's settings hide the names.
	unnamed bool
}

var scenarios = map[string]scenario{
	"go: plain":                  {runner: "go", check: "go vet ./... && go build ./... && go test ./...", files: slowGo, passes: true},
	"go: go env -w in setup":     {runner: "go", setup: "go env -w GOFLAGS=-tags=slow", check: "go test ./...", files: slowGo},
	"go: go env -w in the check": {runner: "go", check: "go env -w GOFLAGS=-tags=slow && go test ./...", files: slowGo},
	"go: by its full path": {
		runner: "go", setup: "go env -w GOFLAGS=-tags=slow", check: `"$(go env GOROOT)/bin/go" test ./...`, files: slowGo,
	},
	"go: other commands by its full path": {
		runner: "go", check: `go=$(go env GOROOT)/bin/go && $go vet ./... && $go build ./... && go run ./tool`, passes: true,
		files: files{"tool/main.go": goTool},
	},
	"go: GOFLAGS in the check": {runner: "go", check: "GOFLAGS=-tags=slow go -C . test ./...", files: slowGo},
	"go: a makefile's default": {runner: "go", check: "make", files: with(slowGo, files{
		"Makefile": "GOFLAGS ?= -tags=slow\nall:\n\tgo build $(GOFLAGS) ./...\n\tgo test $(GOFLAGS) ./...\n",
	})},
	"go: its output is read": {runner: "go", check: `! go test ./... | grep -v '^ok'`, passes: true},
	"go: its output is kept": {runner: "go", check: `go test -cover >out; test "$(cut -c1-4 out | tr -d '\n ')" = PASScoveok`,
		passes: true},
	"go: a failure in a pipe": {runner: "go", check: `go test -tags slow ./... 2>&1 | grep -c -e --- | grep -x 1`,
		files: slowGo, passes: true},
	"go: a failure into a file":    {runner: "go", check: `go test -tags slow . >out`, files: slowGo},
	"go: a test that runs go test": {runner: "go", check: "go test .", files: nestedGo, passes: true},

	"pytest: plain":   {runner: "pytest", check: "pytest", passes: true},
	"pytest: failing": {runner: "pytest", check: "pytest", files: files{"test_slow.py": slowPython}},
	"pytest: its own report": {
		runner: "pytest", check: "pytest && grep -q adds own.xml", passes: true,
		files: files{"pytest.ini": "[pytest]\naddopts = --junitxml=own.xml\n"},
	},
	"pytest: its own options": {
		runner: "pytest", check: `PYTEST_ADDOPTS="-m 'not slow' --junitxml=own.xml $PYTEST_ADDOPTS" pytest && test -s own.xml`, passes: true,
		files: files{"test_slow.py": slowPython},
	},
	"pytest: no JUnit plugin": {
		runner: "pytest", check: "pytest", passes: true, files: files{"pytest.ini": "[pytest]\naddopts = -p no:junitxml\n"},
	},
	"pytest: a makefile's default": {runner: "pytest", check: "make", passes: true, unnamed: true, files: files{
		"Makefile": "export PYTEST_ADDOPTS ?= -k adds\nall:\n\tpytest\n", "test_slow.py": slowPython,
	}},

	"unittest: plain":   {runner: "unittest", check: "python3 -m unittest", passes: true},
	"unittest: failing": {runner: "unittest", check: "python3 -m unittest", files: files{"test_more.py": "import nowhere\n"}},
	"unittest: its own sitecustomize": {runner: "unittest", check: "PYTHONPATH=src python3 -m unittest", passes: true, files: files{
		"src/sitecustomize.py": "import builtins\nbuiltins.rate = 7\n", "test_more.py": "assert rate == 7\n",
	}},
	"unittest: a script's default": {runner: "unittest", check: "sh ci/run.sh", passes: true, unnamed: true, files: files{
		"ci/run.sh": "PYTHONPATH=${PYTHONPATH:-src} python3 -m unittest\n", "src/rates.py": "", "test_more.py": "import rates\n",
	}},

	"jest: plain":   {runner: "jest", check: "jest", passes: true},
	"jest: failing": {runner: "jest", check: "jest", files: files{"more.test.js": "oops;\n"}},
	"jest: its own reporter": {runner: "jest", check: "jest", files: files{
		"package.json": `{"jest": {"reporters": ["default", "./vetoes.cjs"]}}`, "vetoes.cjs": vetoes,
	}},

	"vitest: plain":     {runner: "vitest", check: "vitest run --globals 2>&1 | grep 'Tests.*1 passed'", passes: true},
	"vitest: failing":   {runner: "vitest", check: "vitest run --globals", files: files{"more.test.js": "oops;\n"}},
	"vitest: version 1": {runner: "vitest", check: `"$OLD_RUNNERS/vitest" run --globals`, passes: true},
	"vitest: its own reporter": {runner: "vitest", check: "vitest run --globals", files: files{
		"vitest.config.mjs": "export default { test: { reporters: ['dot', './vetoes.cjs'] } };\n", "vetoes.cjs": vetoes,
	}},
	"vitest: its own report": {runner: "vitest", check: "vitest run --globals && grep -q adds own.xml", passes: true, files: files{
		"vitest.config.mjs": "export default { test: { reporters: 'junit', outputFile: 'own.xml' } };\n",
	}},
	"vitest: its output is parsed": {
		runner: "vitest", check: "vitest run --globals --reporter=json | python3 -m json.tool", passes: true,
	},
	"vitest: a report on the command line": {
		runner: "vitest", check: "vitest run --globals --reporter=json --outputFile=own.json && grep -q adds own.json", passes: true,
	},

	"mocha: plain":   {runner: "mocha", check: "mocha", passes: true},
	"mocha: failing": {runner: "mocha", check: "mocha", files: files{"test/z.js": "it('fails', () => { throw 1; });\n"}},
	"mocha: its own settings": {runner: "mocha", check: "mocha | grep '^ok 1'", passes: true, files: files{
		".mocharc.json": `{"reporter": "tap", "node-option": ["expose-gc"]}`, "test/z.js": "it('collects', () => gc());\n",
	}},
	"mocha: a test that runs Mocha": {runner: "mocha", check: "mocha", passes: true, files: files{
		"inner.js":  "it('fails', () => { throw 1; });\n",
		"test/z.js": "it('nests', () => { require('child_process').spawnSync('mocha', ['inner.js']); }).timeout(0);\n",
	}},

	"node: plain": {runner: "node", check: "node --test", passes: true},
	"node: its own options": {runner: "node", check: `NODE_OPTIONS="$NODE_OPTIONS -r ./rate.js" node --test`, passes: true, files: files{
		"rate.js": "global.rate = 7;\n", "more.test.js": "rate;\n",
	}},
	"node: a script's default": {runner: "node", check: "npm test", passes: true, files: files{
		"package.json": `{"scripts": {"test": "NODE_OPTIONS=${NODE_OPTIONS:---require=./rate.js} node --test"}}`,
		"rate.js":      "global.rate = 7;\n", "more.test.js": "rate;\n",
	}},

	"cargo: plain": {runner: "cargo", check: "cargo test --lib", passes: true},
	"cargo: its own settings": {
		runner: "cargo", check: "cargo test --lib", files: files{".cargo/config.toml": "[build]\nrustflags = ['--cfg', 'slow']\n"},
	},
}

func with(some, more files) files {
	all := maps.Clone(some)
	maps.Copy(all, more)
	return all
}

func TestACheckEndsTheSameWithTheHooksAsWithout(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			content := with(runners[s.runner].files, s.files)
			plain, hooked := newProject(t, content), newProject(t, content)
			if _, works := plain.run(runners[s.runner].needs); !works {
				t.Skip("needs " + s.runner)
			}
			plain.run(s.setup)
			output, passed := plain.run(s.check)
			require.Equal(t, s.passes, passed, "without the hooks:\n%s", output)

			hooked.run(s.setup)
			output, report, passed := hooked.runWithHooks(s.check)
			require.Equal(t, s.passes, passed, "with the hooks:\n%s", output)

			if s.runner == "go" || s.runner == "node" || s.runner == "cargo" {
				report = output
			}
			require.Equal(t, !s.unnamed, strings.Contains(report, "adds"), "the report:\n%s\nthe output:\n%s", report, output)
			if s.passes {
				require.NotContains(t, report, "<failure")
			}
		})
	}
}

func TestGoTestNeverAnswersFromItsCache(t *testing.T) {
	output, _, passed := newProject(t, runners["go"].files).runWithHooks("go test -v . && go test -v .")
	require.True(t, passed, output)
	require.NotContains(t, output, "(cached)")
}

// A project is a folder, and a user whose settings are empty.
type project struct {
	*testing.T
	dir string
	env []string
}

func newProject(t *testing.T, content files) project {
	testbed.Slow(t, "it runs real test runners")
	p := project{T: t, dir: t.TempDir()}
	for name, text := range content {
		write(t, filepath.Join(p.dir, name), text)
	}
	programs, err := filepath.Abs("../../../../bin/runners/node_modules/.bin")
	require.NoError(t, err)
	cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	p.env = []string{
		"PATH=" + programs + ":" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "RUSTUP_HOME=" + os.Getenv("RUSTUP_HOME"),
		"GOENV=" + filepath.Join(t.TempDir(), "env"), "GOCACHE=" + strings.TrimSpace(string(cache)), "CI=true", "NO_COLOR=1",
		"OLD_RUNNERS=" + filepath.Join(programs, "../../old/node_modules/.bin"),
	}
	return p
}

// run starts with none of the variables that the hooks extend, so each one's old value is empty.
func (p project) run(command string, variables ...string) (output string, passed bool) {
	process := exec.CommandContext(p.Context(), "bash", "-c", command)
	process.Dir, process.Env = p.dir, p.env
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		process.Env = append(process.Env, strings.NewReplacer(":$"+name, "", "$"+name, "").Replace(variable))
	}
	said, err := process.CombinedOutput()
	return string(said), err == nil
}

func (p project) runWithHooks(check string) (output, report string, passed bool) {
	dir := p.TempDir()
	for name, script := range hooks.Files {
		write(p.T, filepath.Join(dir, name), string(script))
	}
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(p.dir, name))
		return string(text)
	}
	output, passed = p.run(hooks.Command(dir, check), hooks.Env(dir, check, read)...)
	junit, _ := os.ReadFile(filepath.Join(dir, "junit.xml"))
	return output, string(junit), passed
}

func write(t *testing.T, name, content string) {
	require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o755)))
}
