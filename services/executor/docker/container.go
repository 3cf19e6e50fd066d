package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/guestbin"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

// Where the guest's files are in a container.
const (
	guestPath = "/.greenlight/guest"
	statePath = "/.greenlight/state"
	caPath    = "/.greenlight/ca.pem"
)

// setupCapabilities are what package managers need to own files and drop to other users.
var setupCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETFCAP", "SYS_CHROOT", "AUDIT_WRITE"}

// start runs the guest in a new container, and returns the container's id.
func (e *Engine) start(ctx context.Context, from image.InspectResponse, run string, capabilities []string) (*sandbox.Box, string, error) {
	program, err := guestbin.For(from.Os, from.Architecture)
	if err != nil {
		return nil, "", sandbox.Unusable("%v", err)
	}
	workspace := agent.Root
	if from.Config != nil {
		if _, covered := from.Config.Volumes[workspace]; covered { // a commit would leave it out
			workspace = "/greenlight-workspace"
		}
	}
	// Not abandoned halfway, or a container could exist whose id nobody knows.
	creating, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer stop()
	created, err := e.api.ContainerCreate(creating, &container.Config{
		Image: from.ID, Entrypoint: []string{guestPath}, Cmd: []string{"serve", workspace, statePath}, WorkingDir: "/",
		Hostname: "localhost", OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{installationLabel: e.Installation, runLabel: run},
	}, e.confinement(capabilities), nil, nil, "")
	if errdefs.IsInvalidArgument(err) {
		return nil, "", sandbox.Unusable("Docker refused the container: %v", err)
	}
	if err != nil {
		return nil, "", fmt.Errorf("create a container: %w", err)
	}
	remove := func() { e.remove(ctx, created.ID) }
	streams, err := e.boot(ctx, created.ID, e.furnishings(program, workspace))
	if err != nil {
		remove()
		return nil, "", fmt.Errorf("start a container: %w", err)
	}
	box, err := sandbox.Connect(ctx, streams, remove)
	if err != nil {
		return nil, "", errors.Join(err, streams.lastWords())
	}
	if box.Memory = e.Limits.Memory; e.CABundle != nil {
		box.CABundle = caPath
	}
	return box, created.ID, nil
}

func (e *Engine) confinement(capabilities []string) *container.HostConfig {
	return &container.HostConfig{
		AutoRemove: true, NetworkMode: "none", Init: new(false),
		CapDrop: []string{"ALL"}, CapAdd: capabilities, SecurityOpt: []string{"no-new-privileges"},
		LogConfig: container.LogConfig{Type: "none"}, // the output is the protocol, files and all
		Resources: container.Resources{
			NanoCPUs: int64(min(e.Limits.CPUs, float64(e.cpus)) * 1e9), PidsLimit: &e.Limits.Processes,
			Memory: e.Limits.Memory, MemorySwap: e.Limits.Memory,
		},
	}
}

// furnishings is what each container is given. The guest is copied in afresh, as setup could have replaced it.
func (e *Engine) furnishings(program []byte, workspace string) io.Reader {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	add := func(kind byte, name string, mode int64, content []byte) {
		_ = archive.WriteHeader(&tar.Header{Typeflag: kind, Name: name[1:], Mode: mode, Size: int64(len(content)), ModTime: time.Now()})
		_, _ = archive.Write(content)
	}
	add(tar.TypeReg, guestPath, 0o755, program)
	add(tar.TypeDir, statePath, 0o777, nil)
	add(tar.TypeDir, workspace, 0o777, nil)
	if e.CABundle != nil {
		add(tar.TypeReg, caPath, 0o644, e.CABundle)
	}
	_ = archive.Close() // a buffer cannot fail
	return &buffer
}

// boot attaches before it starts, so the guest never runs without a stream whose closing ends it.
func (e *Engine) boot(ctx context.Context, id string, furnishings io.Reader) (*streams, error) {
	if err := e.api.CopyToContainer(ctx, id, "/", furnishings, container.CopyToContainerOptions{}); err != nil {
		return nil, err
	}
	attached, err := e.api.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	if err := e.api.ContainerStart(ctx, id, container.StartOptions{}); err != nil {
		attached.Close()
		return nil, err
	}
	output, feed := io.Pipe()
	s := &streams{PipeReader: output, attached: attached, ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		_, err := stdcopy.StdCopy(feed, &s.stderr, attached.Reader)
		feed.CloseWithError(err)
	}()
	return s, nil
}

// remove returns when the container is gone, or has had its time to go.
func (e *Engine) remove(ctx context.Context, id string) {
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer stop()
	if err := e.api.ContainerRemove(grace, id, container.RemoveOptions{Force: true, RemoveVolumes: true}); !errdefs.IsConflict(err) {
		return
	}
	removed, failed := e.api.ContainerWait(grace, id, container.WaitConditionRemoved) // it is removing itself
	select {
	case <-removed:
	case <-failed: //nolint:errcheck // the sweep takes what is left
	}
}

// streams are the standard input and output of an attached container.
type streams struct {
	*io.PipeReader
	attached types.HijackedResponse
	stderr   firstBytes
	ended    chan struct{}
}

func (s *streams) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }

func (s *streams) Close() error {
	s.attached.Close()
	return s.PipeReader.Close()
}

// lastWords is what a guest that could not start said. The streams must be closed.
func (s *streams) lastWords() error {
	if <-s.ended; len(s.stderr) == 0 {
		return nil
	}
	return errors.New(strings.TrimSpace(string(s.stderr)))
}

type firstBytes []byte

func (f *firstBytes) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), 1000-len(*f))]...)
	return len(p), nil
}
