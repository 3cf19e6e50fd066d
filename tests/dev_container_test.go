package tests

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

const devContainer = ".devcontainer/devcontainer.json"

// detectedAs makes the image that is detected for a world a small one of the test's own, and gives its name.
func (w *world) detectedAs(image string) string {
	version := fmt.Sprint("1.", 1000+mathrand.IntN(1e9))
	w.repo.Commit(files{"go.mod": "module m\ngo " + version + "\n"})
	name := "golang:" + version
	testbed.Docker(w, "tag", image, name)
	w.Cleanup(func() { testbed.Docker(w, "rmi", name) })
	return name
}

func TestADevContainerGivesItsImageVariablesAndCommandsAndNothingOfTheHost(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker("")
	onHost := filepath.Join(t.TempDir(), "touched")
	w.set("HOST_SECRET=" + rand.Text())
	w.repo.Commit(files{devContainer: `{
		// The smallest image.
		"image": "` + testbed.BareImage + `",
		"containerEnv": {"WORD": "made", "LEAK": "${localEnv:HOST_SECRET}"},
		"remoteEnv": {"PATH": "${containerEnv:PATH}:/extra"},
		"onCreateCommand": "cd /tmp && echo $WORD > log # it stays in its own shell",
		"postCreateCommand": {"where": ["sh", "-c", "pwd >> /tmp/log"]},
		"initializeCommand": "touch ` + onHost + `",
		"privileged": true,
		"runArgs": ["--network=host"],
	}`})
	const check = `cat /tmp/log; echo "${PATH##*:} [$LEAK]"; ls /sys/class/net; grep CapEff /proc/self/status; grep -q hello greeting`
	run := w.json(0, "run", "Greet", "--yes", "--check", check)
	require.Equal(t, "made\n/workspace\n/extra []\nlo\nCapEff:\t0000000000000000\n", run.GetVerdict().GetChecks().GetResults()[0].GetOutput())
	require.NoFileExists(t, onHost)
	w.cli("init", "--check", "true").exits(0).says(devContainer+", without initializeCommand, privileged, runArgs", "$HOST_SECRET")
}

func TestADevContainerIsBuiltFromItsOwnFolder(t *testing.T) {
	w := newWorld(t, greeting, greet()).inDocker("")
	w.detectedAs(testbed.BareImage)
	w.repo.Commit(files{
		devContainer:           `{"build": {"dockerfile": "../ci/Dockerfile", "context": ".", "target": "dev", "args": {"WORD": "given"}}}`,
		".devcontainer/unique": rand.Text(),
		"ci/Dockerfile": "FROM " + testbed.BareImage + " AS dev\nARG WORD\nCOPY . /copy\nRUN echo $WORD > /copy/word\n" +
			"FROM dev\nRUN false\n",
	})
	if testbed.OnPodman(t) {
		w.cli("run", "Greet", "--yes", "--setup", "true").exits(0).says("is not used: ci/Dockerfile cannot be built here", "Going on with")
		return
	}
	const check = "ls /copy; cat /copy/word; grep -q hello greeting"
	done := w.cli("run", "Greet", "--yes", "--setup", "true", "--check", check, "--json").exits(0)
	require.Equal(t, "devcontainer.json\nunique\nword\ngiven\n", done.run().GetVerdict().GetChecks().GetResults()[0].GetOutput())
	require.Equal(t, 1, strings.Count(done.stderr, "building ci/Dockerfile"), "the change is outside its context")
}

func TestADevContainerThatCannotBeUsedDoesNotStopARun(t *testing.T) {
	const build = `{"build": {"dockerfile": "Dockerfile"}}`
	const fakeGo = "printf '#!/bin/sh\\n' > /bin/go; chmod +x /bin/go"
	for why, c := range map[string]struct {
		file  string
		flags []string
	}{
		"it needs Docker Compose":            {file: `{"dockerComposeFile": "compose.yaml", "service": "app"}`},
		"other:1 is not among the images":    {`{"image": "other:1"}`, []string{"--allow-image", "golang:*"}},
		"with --cap-host, a run may build":   {build, []string{"--cap-host", "example.com"}},
		".devcontainer/Dockerfile cannot be": {file: build},
		"the check `go version` cannot run":  {`{"image": "` + testbed.BareImage + `"}`, nil},
	} {
		t.Run(why, func(t *testing.T) {
			w := newWorld(t, greeting, script{}).inDocker("")
			detected := w.detectedAs(testbed.Derive(t, testbed.BareImage, fakeGo, "USER 0"))
			w.repo.Commit(files{
				devContainer:               c.file,
				".devcontainer/Dockerfile": "FROM " + testbed.BareImage + "\nRUN --mount=type=cache,target=/c true\n",
				"greenlight.yaml":          "checks: [go version]\nsetup: 'true'\n",
			})
			w.cli(append([]string{"init"}, c.flags...)...).exits(0).says(devContainer+" is not used: "+why, detected, "It works.")
		})
	}
}
