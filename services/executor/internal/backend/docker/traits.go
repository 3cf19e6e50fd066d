package docker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/client"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// traits are what an engine says of itself.
type traits struct {
	version      string
	podman       bool
	architecture string
	cpus         int
	// containerdStore is set if Docker keeps its images in containerd.
	containerdStore   bool
	rootless, seccomp bool
	runtimes          []string
	defaultRuntime    string
}

func readTraits(ctx context.Context, api *client.Client) (traits, error) {
	info, err := api.Info(ctx)
	if err != nil {
		return traits{}, err
	}
	version, err := api.ServerVersion(ctx)
	if err != nil {
		return traits{}, err
	}
	isPodman := func(component types.ComponentVersion) bool { return strings.HasPrefix(component.Name, "Podman") }
	filtersCalls := func(option string) bool {
		return strings.HasPrefix(option, "name=seccomp") && !strings.Contains(option, "profile=unconfined")
	}
	return traits{
		version:         version.Version,
		podman:          slices.ContainsFunc(version.Components, isPodman),
		architecture:    version.Arch,
		cpus:            info.NCPU,
		containerdStore: slices.Contains(info.DriverStatus, [2]string{"driver-type", "io.containerd.snapshotter.v1"}),
		rootless:        slices.Contains(info.SecurityOptions, "name=rootless"),
		seccomp:         slices.ContainsFunc(info.SecurityOptions, filtersCalls),
		runtimes:        slices.Collect(maps.Keys(info.Runtimes)),
		defaultRuntime:  info.DefaultRuntime,
	}, nil
}

func (t traits) name() string {
	if t.podman {
		return "Podman"
	}
	return "Docker"
}

func (t traits) String() string {
	text := t.name() + " " + t.version
	if t.rootless {
		text = "rootless " + text
	}
	if t.containerdStore {
		text += " with the containerd image store"
	}
	return text
}

// inventsDigests reports whether the engine gives a registry's digest to images that no registry has.
func (t traits) inventsDigests() bool { return t.podman || t.containerdStore }

// checkRuntime refuses a runtime that containers would not get.
func (t traits) checkRuntime(wanted, host string) error {
	switch {
	case wanted == "" || wanted == t.defaultRuntime:
		return nil
	case t.podman:
		return sandbox.BackendUnusable("Podman at %s would ignore --runtime %s, and use %s; make it the default in containers.conf",
			host, wanted, t.defaultRuntime)
	case !slices.Contains(t.runtimes, wanted):
		return sandbox.BackendUnusable("the Docker engine at %s has no runtime %s; correct --runtime, or add it to the engine's daemon.json",
			host, wanted)
	}
	return nil
}

// whyNoBuilds is "" if the engine can confine the steps of a Dockerfile as it does setup.
func (e *Engine) whyNoBuilds() string {
	switch {
	case e.traits.podman:
		return "Podman would give its steps the host's network"
	case e.Runtime != "" && e.Runtime != e.traits.defaultRuntime:
		return fmt.Sprintf("it would be built outside the runtime %s, as that is not the engine's default", e.Runtime)
	}
	return ""
}
