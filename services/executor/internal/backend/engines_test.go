package backend_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// These tests are of what differs between engines.

// specFor is a sandbox with no setup.
func specFor(image string) sandbox.Spec {
	return sandbox.Spec{
		Run: "test", Key: testbed.Build(), Environment: &pb.Environment{Image: image},
		Progress: func(string, bool) {}, Prepare: func(context.Context, *sandbox.Box) error { return nil },
	}
}

func TestTheEngineIsNamedWithWhatItLacks(t *testing.T) {
	e := engine(t)
	e.Limits.Optional = false
	found, err := e.Describe(t.Context())
	require.NoError(t, err)
	podman := testbed.OnPodman(t)
	assert.Equal(t, podman, strings.Contains(found.Engine, "Podman "), found.Engine)
	assert.Equal(t, podman, strings.Contains(strings.Join(found.Lacks, " "), "a Dockerfile is refused"), found.Lacks)
	assert.Equal(t, testbed.Unlimited(), found.Refusal != nil, found.Refusal)
	assert.Empty(t, containers(t, e))
}

func TestTheDiskLimitCountsVolumes(t *testing.T) {
	for _, folder := range []string{"/data", "/tmp"} {
		t.Run(folder[1:], func(t *testing.T) {
			t.Parallel()
			e := engine(t)
			e.Limits.Disk = 20 << 20
			box := open(t, e, testbed.Derive(t, testbed.BareImage, "mkdir /data", "VOLUME /data"), "true")
			// The limit may end it before it has answered.
			_, _ = box.Exec(t.Context(), sandbox.Command{Shell: "head -c 30000000 /dev/zero > " + folder + "/big", Timeout: time.Minute})
			testbed.Receive(t, box.Ended())
			require.ErrorIs(t, box.Err(), sandbox.ErrDisk)
			box.Close()
			require.Empty(t, containers(t, e))
		})
	}
}

func TestANameThatIsLookedUpIsNoted(t *testing.T) {
	box := open(t, engine(t), testbed.FullImage, "true")
	exit := try(t, box, `python3 -c 'import socket; socket.gethostbyname("nowhere.invalid")'`)
	require.Equal(t, []string{"nowhere.invalid"}, exit.GetLookups())
}

func TestCommandsMayOpenAsManyFilesAsTheEngineAllows(t *testing.T) {
	box := open(t, engine(t), testbed.BareImage, "true")
	run(t, box, `soft=$(ulimit -Sn); echo $soft; test $soft = $(ulimit -Hn) || test $soft = 1048576`)
}

func TestABuildHasNoNetworkOrIsRefused(t *testing.T) {
	e := engine(t)
	text := "FROM " + testbed.BareImage + "\nARG TARGETOS\nRUN ls /sys/class/net > /had && echo $TARGETOS >> /had\n"
	spec := specFor("")
	spec.Environment.Dockerfile = "Dockerfile"
	spec.Build = sandbox.Build{Key: rand.Text(), Dockerfile: "Dockerfile", Text: text}
	spec.Build.Files = func(w *tar.Writer, _ func(string) bool) error {
		return workspace.AddChanges(w, []*pb.Change{{Path: "Dockerfile", Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte(text)}})
	}
	box, err := e.Open(t.Context(), spec)
	if testbed.OnPodman(t) {
		require.ErrorContains(t, err, "host's network. Build it yourself, as with `podman build")
		return
	}
	require.NoError(t, err)
	defer box.Close()
	require.Equal(t, "lo\nlinux", run(t, box, "cat /had"))
}

func TestAPreparedImageCannotBeNamed(t *testing.T) {
	e := engine(t)
	_, err := e.Open(t.Context(), specFor(open(t, e, testbed.BareImage, "true").Image))
	require.ErrorContains(t, err, "was made for another run")
}

func TestAnImageIsFoundByItsContentUnderAnotherID(t *testing.T) {
	e := engine(t)
	here := open(t, e, testbed.Derive(t, testbed.BareImage, "true", "ENV A="+rand.Text()), "true").BaseImage
	elsewhere := &pb.ImageDigest{Id: "sha256:" + strings.Repeat("0", 64), Content: here.GetContent()}
	found, err := e.Locate(t.Context(), elsewhere)
	require.NoError(t, err)
	require.Equal(t, here.GetId(), found)
	require.True(t, here.GetReference() == "" || here.GetReferenceUnconfirmed(), "no registry has %s", here.GetReference())

	elsewhere.Content = elsewhere.GetId()
	found, err = e.Locate(t.Context(), elsewhere)
	require.NoError(t, err)
	require.Empty(t, found)
}

func TestAnImageForAnotherMachineRunsOrIsNamed(t *testing.T) {
	e := engine(t)
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[testbed.Docker(t, "version", "--format", "{{.Server.Arch}}")]
	name, archive := "greenlight-test-"+strings.ToLower(rand.Text()), filepath.Join(t.TempDir(), "image.tar")
	writeEmptyImage(t, archive, name+":1", other)
	testbed.Docker(t, "load", "--input", archive)
	t.Cleanup(func() { testbed.Docker(t, "rmi", name+":1") })

	box, err := e.Open(t.Context(), specFor(name+":1"))
	if err == nil { // the engine can emulate it
		box.Close()
		return
	}
	require.ErrorAs(t, err, new(*sandbox.UnusableError))
	require.ErrorContains(t, err, "the image is for "+other)
	require.Empty(t, containers(t, e))
}

// writeEmptyImage makes a file for `docker load`.
func writeEmptyImage(t *testing.T, archive, tag, architecture string) {
	layer := make([]byte, 1024)
	const config = `{"os":"linux","architecture":%q,"config":{},"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	require.NoError(t, workspace.AddChanges(w, []*pb.Change{
		{Path: "layer.tar", Content: layer},
		{Path: "config.json", Content: fmt.Appendf(nil, config, architecture, sha256.Sum256(layer))},
		{Path: "manifest.json", Content: fmt.Appendf(nil, `[{"Config":"config.json","RepoTags":[%q],"Layers":["layer.tar"]}]`, tag)},
	}))
	require.NoError(t, errors.Join(w.Close(), os.WriteFile(archive, packed.Bytes(), 0o644)))
}
