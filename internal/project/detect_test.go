package project

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestDetect(t *testing.T) {
	const tested = `"scripts": {"test": "jest"}`
	type files = testbed.Files
	for _, c := range []struct {
		files               files
		dir                 string
		image, setup, check string // the last two are parts
	}{
		{files{"go.mod": "module m\r\ngo 1.22.3\r\ntoolchain go1.24.1\r\n"}, "", "golang:1.24", "go mod download", "go test ./..."},
		{files{"go.work": "go 1.25\n"}, "", "golang:1.25", "go mod download", "go list -m"},
		{
			files{"Cargo.toml": "[workspace]\nmembers = []\n", "rust-toolchain.toml": "[toolchain]\nchannel = \"1.85.0\"\n"},
			"",
			"rust:1.85.0",
			"cargo fetch",
			"cargo test --offline --workspace",
		},
		{
			files{"requirements.txt": "", "requirements/test.txt": "", "tests/test_a.py": "", ".python-version": "\uFEFF3.11.4\r\n"},
			"",
			"python:3.11",
			"-r requirements.txt -r requirements/test.txt",
			"pytest",
		},
		{
			files{
				"pyproject.toml": "[project]\nname = 'a'\nrequires-python = '>=3.9, <3.12'\noptional-dependencies = {dev = [], test = []}",
				"test_a.py":      "",
			},
			"",
			"python:3.11",
			"-e '.[test]'",
			"python -m pytest",
		},
		{
			files{"pyproject.toml": "[project]\nname = 'a'\nrequires-python = '~=3.10.2'\n[dependency-groups]\ntests = []", "test_a.py": ""},
			"",
			"python:3.10",
			"-e . --group tests",
			"pytest",
		},
		{
			files{"setup.py": "setup(python_requires='>=3.8', extras_require={'testing': []})", "a_test.py": ""}, "", "python:3.13",
			"-e '.[testing]'", "pytest",
		},
		{
			files{"pyproject.toml": "[project]\nname = 'a'\nrequires-python = '==3.12.*'", "uv.lock": "", "test_a.py": ""}, "", "python:3.12",
			"uv sync", "uv run --no-sync",
		},
		{
			files{"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.14'", "test_a.py": ""}, "", "python:3.14", "poetry install",
			"poetry run",
		},
		{
			files{"package.json": `{"engines": {"node": "^18 || ^20"}, ` + tested + `}`, "package-lock.json": ""}, "", "node:20", "npm ci",
			"npm test",
		},
		{
			files{"web/package.json": `{` + tested + `}`, "pnpm-lock.yaml": "", ".nvmrc": "v22.1.0\n", "go.mod": ""},
			"web",
			"node:22",
			"pnpm install --frozen-lockfile",
			"pnpm test",
		},
		{
			files{"package.json": "\uFEFF{" + tested + `}`, "yarn.lock": "", ".nvmrc": "lts/iron"}, "", "node:iron",
			"yarn install --frozen-lockfile", "yarn test",
		},
		{
			files{"package.json": `{"packageManager": "yarn@4.5.0", ` + tested + `}`, ".tool-versions": "nodejs 18.1.0"}, "", "node:18",
			"yarn install --immutable", "yarn test",
		},
		{
			files{"package.json": `{` + tested + `}`, "requirements.txt": "mkdocs", ".mise.toml": "[tools]\nnode = '20'"}, "", "node:20",
			"npm install", "npm test",
		},
		{
			files{"manage.py": "", "requirements.txt": "Django", "app/tests.py": ""}, "", "python:3.13", "-r requirements.txt",
			"python manage.py test",
		},
		{files{"manage.py": "", "requirements.txt": "pytest-django", "test_a.py": ""}, "", "python:3.13", "-r requirements.txt", "pytest"},
		{
			files{"pom.xml": "<maven.compiler.release>21</maven.compiler.release>", "mvnw": ""}, "", "maven:3-eclipse-temurin-21", "sh mvnw",
			"-o test",
		},
		{files{"pom.xml": "<source>1.8</source>", "package.json": "{}"}, "", "maven:3-eclipse-temurin-17", "mvn -B", "mvn -B -o test"},
		{files{"pom.xml": "", ".java-version": "1.8"}, "", "maven:3-eclipse-temurin-8", "mvn -B", "mvn -B -o test"},
		{
			files{"build.gradle.kts": "languageVersion = JavaLanguageVersion.of(11)", "gradlew": ""}, "", "eclipse-temurin:11-jdk", "sh gradlew",
			"--offline",
		},
		{files{"build.gradle": "sourceCompatibility = JavaVersion.VERSION_17"}, "", "gradle:jdk17", "gradle ", "--offline"},
	} {
		spec := Detect(testbed.View(t, c.files), c.dir)
		assert.Equal(t, c.image, spec.GetEnvironment().GetImage(), c.files)
		assert.Contains(t, spec.GetEnvironment().GetSetup(), c.setup)
		assert.Contains(t, strings.Join(spec.GetChecks(), ""), c.check)

		written, err := ParseConfig("greenlight.yaml", Write(spec))
		require.NoError(t, err)
		assert.True(t, proto.Equal(spec.GetEnvironment(), written.GetEnvironment()) && slices.Equal(spec.GetChecks(), written.GetChecks()),
			"%v is read back as %v", spec, written)
	}
}

func TestAGivenImageGetsNoGuessedSetup(t *testing.T) {
	spec := &pb.RunSpec{Environment: &pb.Environment{Image: "mine"}}
	require.NoError(t, Complete(spec, testbed.View(t, testbed.Files{
		"go.mod":          "",
		"Dockerfile":      "",
		"greenlight.yaml": "dockerfile: Dockerfile",
	}).Base))
	require.Equal(t, "mine|go test ./...", runs.ImageName(spec.GetEnvironment())+spec.GetEnvironment().GetSetup()+"|"+spec.GetChecks()[0])
}
