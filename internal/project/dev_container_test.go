package project

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
)

const devContainerPath = ".devcontainer/devcontainer.json"

// completed is the spec for a repository with some files. given is the user's environment, in protobuf's text form.
func completed(t *testing.T, files testbed.Files, given string) *pb.RunSpec {
	spec := &pb.RunSpec{Environment: environmentOf(t, given)}
	require.NoError(t, Complete(spec, testbed.View(t, files).Base))
	return spec
}

func environmentOf(t *testing.T, text string) *pb.Environment {
	environment := new(pb.Environment)
	require.NoError(t, prototext.Unmarshal([]byte(text), environment))
	return environment
}

func TestWhatADevContainerGives(t *testing.T) {
	t.Setenv("TOKEN", "the host's secret")
	others := testbed.Files{".devcontainer/Dockerfile": "FROM a", "ci/Dockerfile": "FROM a", "web/index.html": ""}
	for name, c := range map[string]struct{ file, given, want, leftOut string }{
		"comments, trailing commas and a byte order mark": {
			file: "\uFEFF// Ours\r\n{/* it */ \"image\": \"a//b\",\r\n\"mounts\": [], \"privileged\": false,} // end",
			want: `image: "a//b"`,
		},
		"create commands in their order": {
			file: `{"image": "a", "postCreateCommand": {"z": "cd x; z # last", "y": ["echo", "it's $X"]},
				"updateContentCommand": "b || c", "onCreateCommand": "a"}`,
			want: `image: "a" setup: "(a) && (b || c) && (echo \"it's \\$X\") && (eval 'cd x; z # last')"`,
		},
		"nothing that reaches the host": {
			file: `{"image": "a", "initializeCommand": "id", "mounts": ["source=/,target=/host,type=bind"], "privileged": true,
				"capAdd": ["SYS_ADMIN"], "securityOpt": ["seccomp=unconfined"], "runArgs": ["--network=host"], "remoteUser": "dev",
				"features": {"example.com/features/node:1": {}}, "postStartCommand": "serve", "customizations": {"editor": {}}}`,
			want: `image: "a"`,
			leftOut: "initializeCommand, mounts, privileged, capAdd, securityOpt, runArgs, remoteUser, postStartCommand, " +
				"the feature node:1",
		},
		"no value of the host's": {
			file: `{"image": "a:${localEnv:TAG:1}", "containerEnv": {"T": "${localEnv:TOKEN}", "D": "${env:TOKEN:none}",
				"P": "${localWorkspaceFolder}", "no name": "x"}}`,
			want:    `image: "a:1" env {key: "D" value: "none"}`,
			leftOut: "the host's $TAG, the host's $TOKEN, the host's path of the repository, the variable P, the variable T, the variable no name",
		},
		"variables of the container": {
			file: `{"image": "a", "containerEnv": {"N": 1, "GONE": "x"}, "postCreateCommand": "echo ${containerEnv:HOME} ${OWN:-x}",
				"remoteEnv": {"PATH": "/b:${containerEnv:PATH}", "M": "${containerEnv:N}", "GONE": null, "H": "${containerEnv:HOME}/h"}}`,
			want: `image: "a" setup: "echo ${HOME} ${OWN:-x}"
				env {key: "N" value: "1"} env {key: "M" value: "1"} env {key: "PATH" value: "/b:${PATH}"}`,
			leftOut: "the variable H",
		},
		"a build": {
			file:    `{"build": {"dockerfile": "Dockerfile", "target": "dev", "args": {"V": "3", "U": "${localEnv:USER}"}, "options": ["--pull"]}}`,
			want:    `dockerfile: ".devcontainer/Dockerfile" build {context: ".devcontainer" target: "dev" args {key: "V" value: "3"}}`,
			leftOut: "build.options, the host's $USER",
		},
		"a build at the root, in the older spelling": {
			file: `{"dockerFile": "../ci/Dockerfile", "context": ".."}`,
			want: `dockerfile: "ci/Dockerfile" build {}`,
		},
		"a workspace that is spelt out": {
			file: `{"image": "a", "postCreateCommand": "sh /workspaces/shop/setup"}`,
			want: `image: "a" setup: "sh /workspaces/shop/setup" workspace: "/workspaces/shop"`,
		},
		"a folder below the workspace": {
			file: `{"image": "a", "workspaceMount": "source=${localWorkspaceFolder},target=/src,type=bind", "workspaceFolder": "/src/web",
				"onCreateCommand": "ls ${containerWorkspaceFolder}"}`,
			want:    `image: "a" setup: "cd ./web && (ls /src/web)" workspace: "/src"`,
			leftOut: "workspaceMount",
		},
		"what is given comes first": {
			file:    `{"image": "a", "postCreateCommand": "theirs", "containerEnv": {"A": "theirs", "B": "${containerWorkspaceFolder}"}}`,
			given:   `setup: "mine" workspace: "/app" env {key: "A" value: "mine"}`,
			want:    `image: "a" setup: "mine" workspace: "/app" env {key: "A" value: "mine"} env {key: "B" value: "/app"}`,
			leftOut: "the create commands, as a setup was given",
		},
		"commands start at the root, whatever the workdir": {
			file:  `{"image": "a", "postCreateCommand": "make"}`,
			given: `workdir: "web"`,
			want:  `image: "a" setup: "cd ./.. && (make)" workdir: "web"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(others)
			files[devContainerPath] = c.file
			spec := completed(t, files, c.given)
			require.Empty(t, spec.GetDevContainer().GetUnused())
			assert.Equal(t, environmentOf(t, c.want).String(), spec.GetEnvironment().String())
			assert.Equal(t, c.leftOut, strings.Join(spec.GetDevContainer().GetLeftOut(), ", "))
		})
	}
}

func TestADevContainerThatCannotBeUsedLeavesWhatIsDetected(t *testing.T) {
	for file, why := range map[string]string{
		`{"dockerComposeFile": "c.yml", "service": "app"}`: "it needs Docker Compose",
		"{\n\"image\": \"a\"\n\"name\": \"b\"}":            "not JSON with comments: line 3",
		`[]`:                                               "not a JSON object",
		`{"name": "a"}`:                                    "names no image",
		`{"image": 3}`:                                     "image cannot be a JSON number",
		`{"image": "${localEnv:IMAGE}"}`:                   "depends on the host",
		`{"image": "a", "onCreateCommand": [1]}`:           "onCreateCommand must be a string",
		`{"build": {"dockerfile": "Dockerfile"}}`:          "has no file .devcontainer/Dockerfile",
		`{"build": {"dockerfile": "../go.mod", "context": "../.."}}`: "../.. is outside the repository",
		`{"build": {"dockerfile": "/etc/passwd"}}`:                   "is outside the repository",
		`{"image": "a", "workspaceFolder": "/proc/x"}`:               "the workspace cannot be /proc/x",
		`{"image": "` + strings.Repeat("a", 600) + `"}`:              "at most 512 bytes",
		"-> ../go.mod": "symbolic link",
	} {
		spec := completed(t, testbed.Files{devContainerPath: file, "go.mod": "module m\ngo 1.25\n"}, "")
		assert.Contains(t, runs.DescribeDevContainer(spec), devContainerPath+" is not used: ")
		assert.Contains(t, spec.GetDevContainer().GetUnused(), why)
		assert.Equal(t, "golang:1.25", spec.GetEnvironment().GetImage())
	}
}

func TestWhichDevContainerIsTaken(t *testing.T) {
	const a, b = `{"image": "a"}`, `{"image": "b"}`
	const detected = "debian:stable-slim"
	for _, c := range []struct {
		files        testbed.Files
		given, image string
	}{
		{testbed.Files{devContainerPath: a, ".devcontainer.json": b}, "", "a"},
		{testbed.Files{".devcontainer.json": a, ".devcontainer/x/devcontainer.json": b}, "", "a"},
		{testbed.Files{".devcontainer/x/devcontainer.json": a, ".devcontainer/x/y/devcontainer.json": b}, "", "a"},
		{testbed.Files{".devcontainer/x/devcontainer.json": a, ".devcontainer/y/devcontainer.json": b}, "", detected},
		{testbed.Files{devContainerPath: a, "greenlight.yaml": "image: own"}, "", "own"},
		{testbed.Files{devContainerPath: a}, `image: "own"`, "own"},
		{testbed.Files{devContainerPath: a}, "sandbox: SANDBOX_LOCAL", ""},
	} {
		assert.Equal(t, c.image, completed(t, c.files, c.given).GetEnvironment().GetImage(), c.files)
	}
}

func TestADevContainerWithNoCreateCommandGetsTheDetectedSetup(t *testing.T) {
	spec := completed(t, testbed.Files{devContainerPath: `{"image": "a"}`, "go.mod": "module m\ngo 1.25\n"}, "")
	assert.Equal(t, "a", spec.GetEnvironment().GetImage())
	assert.Contains(t, spec.GetEnvironment().GetSetup(), "go mod download")
}
