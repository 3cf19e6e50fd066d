package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/guestbin"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// Where the guest's files are in a container.
const (
	homePath  = "/.greenlight"
	guestPath = homePath + "/guest"
	statePath = homePath + "/state"
)

// A role is how a container differs from a sandbox for the model's commands.
type role struct {
	// privileged gives it backend.SetupCapabilities.
	privileged bool
	// network is a Docker network mode. Empty means none.
	network string
	// bare leaves out the workspace and the operator's provisions.
	bare bool
	// hasServices lets the environment's services be started beside it.
	hasServices bool
}

// start runs the guest in a new container, and returns the container's id.
func (e *Engine) start(ctx context.Context, from image.InspectResponse, spec sandbox.Spec, as role) (*sandbox.Box, string, error) {
	program, err := guestbin.For(from.Os, from.Architecture)
	if err != nil {
		return nil, "", sandbox.Unusable("%v", err)
	}
	workspace, provisions := statePath, sandbox.Provisions{}
	if !as.bare {
		workspace, err = placeWorkspace(from, spec.Environment.GetWorkspace())
		if err != nil {
			return nil, "", err
		}
		provisions = e.Provisions
	}
	trusted, onlineEnv, err := provisions.Trust(homePath)
	if err != nil {
		return nil, "", err
	}
	// With more at once, all come up late, and one can wait so long that Sweep takes it for abandoned.
	if err := e.starts.Acquire(ctx, 1); err != nil {
		return nil, "", err
	}
	defer e.starts.Release(1)
	id, err := e.create(ctx, from, spec, as, workspace)
	if err != nil {
		return nil, "", err
	}
	remove := func() { e.remove(ctx, id) }
	if err := e.checkLimits(ctx, id, spec); err != nil {
		remove()
		return nil, "", err
	}
	archive := bootArchive(program, workspace, e.resolverFiles(as), trusted, provisions.Files)
	streams, err := e.boot(ctx, id, archive)
	if err != nil {
		remove()
		return nil, "", e.explainStart(from, err)
	}
	box, err := sandbox.Connect(ctx, streams, remove)
	if err != nil {
		return nil, "", e.explainStart(from, errors.Join(err, streams.startupError()))
	}
	if as.hasServices { // before anything can close the box
		box.Services = &services{engine: e, spec: spec, beside: id}
	}
	if e.Limits.Disk > 0 {
		go e.watchDisk(context.WithoutCancel(ctx), box, id)
	}
	box.Memory = e.Limits.Memory
	box.Workspace = workspace
	box.OnlineEnv = onlineEnv
	if !as.bare {
		box.Env = provisions.EnvFor(spec.Environment)
	}
	return box, id, nil
}

// explainStart tells a container that can never start from one that may at the next try.
func (e *Engine) explainStart(from image.InspectResponse, err error) error {
	said := strings.ToLower(err.Error())
	switch {
	case strings.Contains(said, "exec format error"):
		return sandbox.Unusable("the image is for %s and the engine runs on %s, with no emulation; "+
			"give an --image for %[2]s, or install QEMU's binfmt handlers on the engine's machine", from.Architecture, e.traits.architecture)
	case errdefs.IsInvalidArgument(err), strings.Contains(said, "unable to find user"), strings.Contains(said, "cgroup controller"):
		return sandbox.Unusable("%s cannot start the image: %v", e.traits.name(), err)
	}
	return fmt.Errorf("start a container: %w", err)
}

// placeWorkspace keeps the repository out of any VOLUME, which a commit would leave out.
func placeWorkspace(from image.InspectResponse, wanted string) (string, error) {
	workspace := cmp.Or(wanted, agent.Root)
	if from.Config == nil {
		return workspace, nil
	}
	for volume := range from.Config.Volumes {
		if tree.Within(workspace, path.Clean(volume)) {
			if wanted != "" {
				return "", sandbox.Unusable("the image declares %s a VOLUME, where nothing can be kept; choose another --workspace", volume)
			}
			workspace = backend.SpareWorkspace
		}
	}
	return workspace, nil
}

func (e *Engine) create(ctx context.Context, from image.InspectResponse, spec sandbox.Spec, as role, workspace string) (string, error) {
	config := &container.Config{
		Image: from.ID, Entrypoint: []string{guestPath}, Cmd: []string{"serve", workspace, statePath}, WorkingDir: "/",
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{installationLabel: e.Installation, runLabel: spec.Run},
	}
	confinement := &container.HostConfig{
		AutoRemove: true, NetworkMode: container.NetworkMode(cmp.Or(as.network, "none")), Init: new(false), Runtime: e.Runtime,
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
		LogConfig: container.LogConfig{Type: "none"}, // the output is the protocol, files and all
		Resources: e.resources(),
		Sysctls:   e.kernelSettings(as),
	}
	if as.privileged {
		confinement.CapAdd = backend.SetupCapabilities
	}
	if as.network == "" { // the guest is the name server
		config.Hostname = "localhost"
		confinement.DNS = []string{"127.0.0.1"}
		confinement.DNSSearch = []string{"."}
		for _, service := range spec.Environment.GetServices() {
			confinement.ExtraHosts = append(confinement.ExtraHosts, service.GetName()+":127.0.0.1")
		}
	}
	// Not abandoned halfway, or a container could exist whose id nobody knows.
	creating, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer stop()
	created, err := e.api.ContainerCreate(creating, config, confinement, nil, nil, "")
	if errdefs.IsInvalidArgument(err) {
		return "", sandbox.Unusable("%s refused the container: %v", e.traits.name(), err)
	}
	if err != nil {
		return "", fmt.Errorf("create a container: %w", err)
	}
	for _, warning := range created.Warnings {
		e.warnOnce(spec, e.traits.name()+" warns: "+warning)
	}
	return created.ID, nil
}

// bootArchive holds the files that each container is given. The guest is copied in afresh, as setup could have replaced it.
func bootArchive(program []byte, workspace string, files ...map[string][]byte) io.Reader {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	add := func(kind byte, name string, mode int64, content []byte) {
		_ = archive.WriteHeader(&tar.Header{Typeflag: kind, Name: name[1:], Mode: mode, Size: int64(len(content)), ModTime: time.Now()})
		_, _ = archive.Write(content)
	}
	add(tar.TypeReg, guestPath, 0o755, program)
	add(tar.TypeDir, statePath, 0o777, nil)
	add(tar.TypeDir, workspace, 0o777, nil)
	for _, more := range files {
		for name, content := range more {
			add(tar.TypeReg, name, 0o644, content)
		}
	}
	_ = archive.Close() // a buffer cannot fail
	return &buffer
}

// boot attaches before it starts, so the guest never runs without a stream whose closing ends it.
func (e *Engine) boot(ctx context.Context, id string, archive io.Reader) (*streams, error) {
	if err := e.api.CopyToContainer(ctx, id, "/", archive, container.CopyToContainerOptions{}); err != nil {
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
	err := e.api.ContainerRemove(grace, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if !errdefs.IsConflict(err) {
		return
	}
	removed, failed := e.api.ContainerWait(grace, id, container.WaitConditionRemoved) // it is removing itself
	select {
	case <-removed:
	case <-failed: //nolint:errcheck // the sweep takes what is left
	}
}
