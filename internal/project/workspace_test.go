package project

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A layout is a repository, with what detection must make of it.
type layout struct {
	name    string
	files   testbed.Files
	workdir string

	image  string
	checks []string
	// setup are parts of the setup.
	setup []string
	// reached and unreached are files that a change could touch.
	reached, unreached []string
	uncovered          []string
}

func (l layout) run(t *testing.T) {
	spec := Detect(testbed.View(t, l.files), l.workdir)
	assert.Equal(t, l.checks, spec.GetChecks())
	if l.image != "" {
		assert.Equal(t, l.image, spec.GetEnvironment().GetImage())
	}
	for _, part := range l.setup {
		assert.Contains(t, spec.GetEnvironment().GetSetup(), part)
	}
	assert.Empty(t, Unreached(spec, l.reached))
	assert.Equal(t, l.unreached, Unreached(spec, l.unreached))
	assert.Equal(t, l.uncovered, Uncovered(spec.GetDetection()))

	written, err := ParseConfig("greenlight.yaml", Write(spec))
	require.NoError(t, err)
	assert.Equal(t, spec.GetChecks(), written.GetChecks())
	assert.Equal(t, spec.GetEnvironment().GetSetup(), written.GetEnvironment().GetSetup())
}

func runLayouts(t *testing.T, layouts ...layout) {
	t.Parallel()
	for _, l := range layouts {
		t.Run(l.name, l.run)
	}
}

func TestGoModules(t *testing.T) {
	runLayouts(t, layout{
		name: "a root module and a workspace",
		files: testbed.Files{
			"go.mod": "module m\ngo 1.22\n", "go.work": "go 1.24\nuse (\n\t.\n\t./sdk // the client\n)\n",
			"sdk/go.mod": "module m/sdk\ngo 1.24\n", "sdk/a_test.go": "",
			"tools/go.mod": "module m/tools\n", "tools/a_test.go": "",
		},
		image:   "golang:1.24",
		checks:  []string{"go test ./...", "cd sdk && go test ./...", "cd tools && GOWORK=off go test ./..."},
		setup:   []string{"(cd tools && GOWORK=off go mod download"},
		reached: []string{"a.go", "sdk/a.go", "tools/a.go"},
	}, layout{
		name: "a workspace alone",
		files: testbed.Files{
			"go.work":     "go 1.24\nuse ./a\nuse ./b\n",
			"a/go.mod":    "module a\n",
			"a/a_test.go": "",
			"b/go.mod":    "module b\n",
			"c/go.mod":    "module c\n",
		},
		checks:    []string{"go test $(go list -m -f '{{.Dir}}/...')"},
		reached:   []string{"a/a.go", "b/b.go"},
		unreached: []string{"c/c.go"},
		uncovered: []string{"the Go project in c: no tests were found in it"},
	}, layout{
		name: "modules that no workspace lists",
		files: testbed.Files{
			"go.mod":     "module m\ngo 1.22\nrequire (\n\tm/api v0.0.0\n\tm/old v1.0.0\n)\nreplace m/api => ./api\n",
			"api/go.mod": "module m/api\n", "old/go.mod": "module m/old\n",
			"my sdk/go.mod": "module m/sdk\ngo 1.25\n", "my sdk/a_test.go": "",
			"examples/x/go.mod": "module x\n", "examples/x/a_test.go": "",
			"testdata/y/go.mod": "module y\n", "testdata/y/a_test.go": "",
		},
		image:     "golang:1.25",
		checks:    []string{"go test ./...", "cd 'my sdk' && go test ./..."},
		reached:   []string{"api/a.go", "testdata/y/a.go", "testdata/z.py", "cgo.c", "old/README.md"},
		unreached: []string{"old/a.go", "old/run.sh", "examples/x/a.go", "_attic/a.go", "scripts/gen.py"},
		uncovered: []string{
			"the Go project in old: no tests were found in it",
			"the Go project in examples/x: it looks like an example or a copy",
		},
	})
}

func TestRustCrates(t *testing.T) {
	runLayouts(t, layout{
		name: "a workspace, and crates outside it",
		files: testbed.Files{
			"Cargo.toml":          "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/wasm']\n",
			"crates/a/Cargo.toml": "[dependencies]\nutil = { path = '../../util' }\n", "util/Cargo.toml": "",
			"crates/wasm/Cargo.toml": "", "crates/wasm/src/lib.rs": "#[tokio::test]\nfn a() {}",
			"fuzz/Cargo.toml": "[workspace]\n", "fuzz/a.rs": "",
		},
		checks:    []string{"cargo test --offline --workspace --no-fail-fast", "cd crates/wasm && cargo test --offline --no-fail-fast"},
		setup:     []string{"(cd crates/wasm && cargo fetch"},
		reached:   []string{"crates/a/src/lib.rs", "crates/wasm/src/lib.rs", "util/src/lib.rs"},
		unreached: []string{"fuzz/a.rs"},
		uncovered: []string{"the Rust project in fuzz: no tests were found in it"},
	})
}

func TestJavaModules(t *testing.T) {
	runLayouts(t, layout{
		name: "Maven",
		files: testbed.Files{
			"pom.xml": "<?xml version='1.0' encoding='ISO-8859-1'?><project><name>J\xf6rg</name><modules><module>core</module>" +
				"<!-- <module>old</module> --></modules><profiles><profile><modules><module>it</module></modules></profile></profiles></project>",
			"core/pom.xml": "<project><modules><module>api/</module><module>..</module></modules></project>", "core/api/pom.xml": "",
			"old/pom.xml": "", "it/pom.xml": "", "it/src/test/java/ATest.java": "",
		},
		checks:    []string{"mvn -B -o test", "cd it && mvn -B -o test"},
		reached:   []string{"core/api/A.java", "it/A.kt"},
		unreached: []string{"old/A.java"},
		uncovered: []string{"the Java project in old: no tests were found in it"},
	}, layout{
		name: "Gradle",
		files: testbed.Files{
			"gradlew": "", "settings.gradle.kts": "includeBuild(\"plugin\")\ninclude(\n  \":app\",\n  \":libs:core\")\n// include(\"old\")\n",
			"app/build.gradle.kts": "kotlin { jvmToolchain(17) }", "libs/core/build.gradle": "", "old/build.gradle": "", "buildSrc/build.gradle": "",
			"plugin/settings.gradle": "", "plugin/src/test/A.java": "",
		},
		image: "eclipse-temurin:17-jdk",
		checks: []string{
			"sh gradlew --no-daemon --offline --continue cleanTest test --no-build-cache",
			"cd plugin && sh ../gradlew --no-daemon --offline --continue cleanTest test --no-build-cache",
		},
		reached:   []string{"app/A.kt", "libs/core/A.java", "buildSrc/A.groovy", "plugin/A.java"},
		unreached: []string{"old/A.java"},
		uncovered: []string{"the Java project in old: no tests were found in it"},
	})
}

func TestPythonProjects(t *testing.T) {
	const workspace = "[tool.uv.workspace]\nmembers = ['packages/*']\nexclude = ['packages/old']\n"
	const pytest = "uv run --no-sync python -m pytest -q"
	runLayouts(t, layout{
		name: "a uv workspace with no project at its root",
		files: testbed.Files{
			"pyproject.toml": workspace, "uv.lock": "",
			"packages/a/pyproject.toml":        "[project]\nname = 'a'\ndependencies = ['My_Core>=1']\n[dependency-groups]\ntest = []",
			"packages/a/tests/test_main.py":    "",
			"packages/b/pyproject.toml":        "[project]\nname = 'b'\noptional-dependencies = {tests = []}",
			"packages/b/tests/test_main.py":    "",
			"packages/core/pyproject.toml":     "[project]\nname = 'my-core'",
			"packages/untested/pyproject.toml": "[project]\nname = 'untested'",
		},
		checks:    []string{"cd packages/a && " + pytest, "cd packages/b && " + pytest},
		setup:     []string{"pip install uv && uv sync --all-packages --extra tests --group test &&"},
		reached:   []string{"packages/a/a.py", "packages/core/core.py"},
		unreached: []string{"packages/untested/a.py"},
		uncovered: []string{
			"the Python project in packages/untested: no tests were found in it",
		},
	}, layout{
		name: "a uv workspace with tests at its root too",
		files: testbed.Files{
			"pyproject.toml": "[project]\nname = 'top'\n" + workspace, "tests/test_main.py": "",
			"packages/a/pyproject.toml": "[project]\nname = 'a'", "packages/a/tests/test_main.py": "",
			"packages/b/pyproject.toml": "[project]\nname = 'b'",
		},
		checks:  []string{pytest + " --ignore=packages/a", "cd packages/a && " + pytest},
		setup:   []string{"uv sync --all-packages"},
		reached: []string{"top.py", "packages/a/a.py", "packages/b/b.py"},
	}, layout{
		name: "a root whose settings take in the members",
		files: testbed.Files{
			"pyproject.toml":            workspace + "[tool.pytest.ini_options]\ntestpaths = ['packages/*/tests']",
			"packages/a/pyproject.toml": "[project]\nname = 'a'", "packages/a/tests/test_main.py": "",
		},
		checks:  []string{pytest},
		reached: []string{"packages/a/a.py"},
	}, layout{
		name: "a root whose settings leave a project out",
		files: testbed.Files{
			"setup.py": "", "tox.ini": "[pytest]\ntestpaths =\n  tests\n  inner\n", "tests/test_a.py": "", "tests/requirements.txt": "",
			"docs/requirements.txt": "", "shop/setup.py": "", "shop/__init__.py": "",
			"inner/setup.py": "", "inner/test_a.py": "", "plugin/setup.py": "", "plugin/test_a.py": "",
		},
		checks:  []string{"python -m pytest -q --ignore=plugin", "cd plugin && python -m pytest -q"},
		setup:   []string{"(cd inner && pip install pytest -e .) || true\n(cd plugin && pip install pytest -e .) || true\npip install"},
		reached: []string{"shop/a.py", "docs/conf.py", "inner/a.py", "plugin/a.py"},
	}, layout{
		name:   "PDM",
		files:  testbed.Files{"pyproject.toml": "[project]\nname = 'a'", "pdm.lock": "", "test_a.py": ""},
		checks: []string{"pdm run python -m pytest -q"},
		setup:  []string{"pdm install"},
	}, layout{
		name:   "Pipenv",
		files:  testbed.Files{"Pipfile": "", "Pipfile.lock": "", "test_a.py": ""},
		checks: []string{"python -m pytest -q"},
		setup:  []string{"pipenv install --dev --system --ignore-pipfile"},
	})
}

func TestNodeWorkspaces(t *testing.T) {
	const tested = `{"name": "a", "scripts": {"test": "vitest"}, "dependencies": {"core": "workspace:*"}}`
	withRoot := func(script string) testbed.Files {
		return testbed.Files{
			"package.json":      `{"workspaces": {"packages": ["libs/*"]}, "scripts": {"test": "` + script + `"}}`,
			"package-lock.json": "", "libs/a/package.json": tested, "libs/b/package.json": `{"name": "b"}`,
		}
	}
	untestedB := []string{"the JavaScript project in libs/b: no tests were found in it"}
	runLayouts(t, layout{
		name: "pnpm with no script at the root",
		files: testbed.Files{
			"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '9.0'", "pnpm-workspace.yaml": "packages:\n  - 'libs/**'\n  - '!libs/old'\n",
			"libs/a/package.json": tested, "libs/a/esm/package.json": `{"type": "module"}`, "libs/core/package.json": `{"name": "core"}`,
			"libs/old/package.json": `{"scripts": {"test": "jest"}}`, "libs/old/package-lock.json": "",
		},
		checks:    []string{"cd libs/a && pnpm test", "cd libs/old && npm test"},
		setup:     []string{"(cd libs/old && npm ci) || true\nnpm install --global --force pnpm@10 && pnpm install --frozen-lockfile"},
		reached:   []string{"libs/a/esm/a.ts", "libs/core/a.js"},
		unreached: []string{"build.mjs"},
	}, layout{
		name: "a root that runs the members' scripts", files: withRoot("npm test --workspaces --if-present"),
		checks: []string{"npm test"}, reached: []string{"libs/a/a.js"}, unreached: []string{"libs/b/b.js"}, uncovered: untestedB,
	}, layout{
		name: "a root that runs some of them", files: withRoot("turbo run test --filter=web"),
		checks: []string{"npm test", "cd libs/a && npm test"}, unreached: []string{"libs/b/b.js"}, uncovered: untestedB,
	}, layout{
		name: "a root that only calls one of them", files: withRoot("npm test -w libs/a"),
		checks: []string{"npm test", "cd libs/a && npm test"}, unreached: []string{"libs/b/b.js"}, uncovered: untestedB,
	}, layout{
		name: "a root with a runner of its own", files: withRoot("jest"),
		checks: []string{"npm test", "cd libs/a && npm test"}, reached: []string{"libs/a/a.js", "libs/b/b.js"},
	})
}

func TestPackageManagers(t *testing.T) {
	t.Parallel()
	manifest := func(fields string) string { return `{` + fields + `"scripts": {"test": "x"}}` }
	for _, c := range []struct {
		files        testbed.Files
		setup, check string
	}{
		{testbed.Files{"package.json": manifest(""), "bun.lock": ""}, "bun@1 && bun install --frozen-lockfile", "bun run test"},
		{testbed.Files{"package.json": "{}", "bun.lockb": "", "yarn.lock": "", "a.test.ts": ""}, "bun install --frozen-lockfile", "bun test"},
		{testbed.Files{"package.json": manifest(`"packageManager": "bun@1.2.3",`)}, "bun@1.2.3 && bun install", "bun run test"},
		{testbed.Files{"package.json": manifest(`"packageManager": "bun@1; reboot",`)}, "bun@1 && bun install", "bun run test"},
		{testbed.Files{"package.json": manifest(`"packageManager": "yarn@1.22.22",`)}, "corepack && yarn install", "yarn test"},
		{
			testbed.Files{"package.json": manifest(`"packageManager": "npm@10.0.0",`), "yarn.lock": ""},
			"npm install --no-package-lock",
			"npm test",
		},
		{
			testbed.Files{"package.json": manifest(`"packageManager": "yarn@4.5.0",`), "yarn.lock": "", "pnpm-lock.yaml": ""},
			"yarn install --immutable",
			"yarn test",
		},
		{
			testbed.Files{"package.json": manifest(`"devEngines": {"packageManager": {"name": "pnpm", "version": "^9"}},`)},
			"pnpm@9 && pnpm install",
			"pnpm test",
		},
	} {
		spec := Detect(testbed.View(t, c.files), "")
		assert.Regexp(t, c.setup+"$", spec.GetEnvironment().GetSetup())
		assert.Equal(t, []string{c.check}, spec.GetChecks())
	}
}

func TestSeveralLanguages(t *testing.T) {
	files := testbed.Files{
		"backend/pyproject.toml": "[project]\nname = 'a'", "backend/test_a.py": "",
		"web/package.json": `{"scripts": {"test": "jest"}}`, "site/Gemfile": "",
	}
	const ruby = "the Ruby project in site: detection knows no way to test it"
	runLayouts(t, layout{
		name: "nothing at the root", files: files,
		image:     "python:3.13",
		checks:    []string{"cd backend && python -m pytest -q"},
		setup:     []string{"cd backend && pip install pytest -e ."},
		reached:   []string{"backend/a.py", "backend/schema.sql", "README.md"},
		unreached: []string{"web/a.ts", "site/a.rb", "backend/static/a.js", "deploy.sh"},
		uncovered: []string{ruby, "the JavaScript project in web: it needs another image"},
	}, layout{
		name: "a workdir", files: files, workdir: "web",
		checks:    []string{"npm test"},
		reached:   []string{"web/a.ts"},
		unreached: []string{"backend/a.py"},
		uncovered: []string{"the Python project in backend: it is outside the workdir", ruby},
	})
}

func manyModules(n int) testbed.Files {
	files := testbed.Files{}
	for i := range n {
		files[fmt.Sprintf("m%03d/go.mod", i)] = "module m\n"
		files[fmt.Sprintf("m%03d/a_test.go", i)] = ""
	}
	return files
}

func TestMoreProjectsThanARunCanHold(t *testing.T) {
	t.Parallel()
	spec := Detect(testbed.View(t, manyModules(maxProjects)), "")
	_, err := ParseConfig("greenlight.yaml", Write(spec))
	require.NoError(t, err, "the checks and the setup are within a spec's limits")
	require.Len(t, spec.GetChecks(), maxChecks)
	assert.Contains(t, spec.GetChecks()[maxChecks-1], "(cd m031 && go test ./...) && (cd m032 && go test ./...)")
	assert.Equal(t, []string{"m499/a.go"}, Unreached(spec, []string{"m000/a.go", "m040/a.go", "m499/a.go"}))

	spec = Detect(testbed.View(t, manyModules(maxProjects+1)), "")
	assert.Equal(t, []string{"m000/a.go"}, Unreached(spec, []string{"m000/a.go", "README.md"}))
}

func TestOnlyDetectedChecksSayWhatTheyReach(t *testing.T) {
	t.Parallel()
	base := testbed.View(t, testbed.Files{"go.mod": ""}).Base
	detected, given := &pb.RunSpec{}, &pb.RunSpec{Checks: []string{"make test"}}
	require.NoError(t, Complete(detected, base))
	require.NoError(t, Complete(given, base))
	assert.Equal(t, []string{"a.py"}, Unreached(detected, []string{"a.py", "a.go"}))
	assert.Empty(t, Unreached(given, []string{"a.py", "a.go"}))
}
