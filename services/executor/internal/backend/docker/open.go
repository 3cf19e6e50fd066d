package docker

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"

	"github.com/greenlight/greenlight/services/executor/internal/guestbin"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// Open implements sandbox.Backend. Spec.Prepare runs once, in a container that is then committed.
func (e *Engine) Open(ctx context.Context, spec sandbox.Spec) (_ *sandbox.Box, err error) {
	if err := guestbin.Check(); err != nil { // before any image is pulled
		return nil, sandbox.BackendUnusable("%v", err)
	}
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	defer func() { err = e.unlessDown(ctx, err) }()
	base, err := e.baseImage(ctx, spec)
	if err != nil {
		return nil, err
	}
	name := preparedTag(spec.Tenant, base.ID, spec.Key)
	prepared, err := e.ensure(ctx, name, func() error { return e.prepare(ctx, base, name, spec) })
	if err != nil {
		return nil, err
	}
	if err := e.hold(ctx, prepared, spec.Source); err != nil {
		return nil, err
	}
	box, _, err := e.start(ctx, prepared, spec, role{hasServices: len(spec.Environment.GetServices()) > 0})
	if err != nil {
		return nil, err
	}
	box.Image, box.BaseImage = prepared.ID, e.digestOf(base, spec.Environment.GetImage())
	return box, nil
}

func (e *Engine) baseImage(ctx context.Context, spec sandbox.Spec) (image.InspectResponse, error) {
	dockerfile := spec.Environment.GetDockerfile()
	if dockerfile == "" {
		return e.obtain(ctx, spec.Environment.GetImage(), spec)
	}
	if why := cmp.Or(e.whyNoBuilds(), needsBuildKit(spec.Build.Text)); why != "" {
		return image.InspectResponse{}, sandbox.Unusable("%s cannot be built here: %s. "+
			"Build it yourself, as with `%s build -f %[1]s -t NAME .`, and give --image NAME", dockerfile, why, strings.ToLower(e.traits.name()))
	}
	name := preparedTag(spec.Tenant, dockerfile, spec.Build.Key)
	built, err := e.ensure(ctx, name, func() error { return e.build(ctx, name, spec) })
	if err != nil {
		return built, err
	}
	return built, e.hold(ctx, built, spec.Source)
}

// prepare makes the image of a name, from an earlier one if that serves, or else from the base.
func (e *Engine) prepare(ctx context.Context, base image.InspectResponse, name string, spec sandbox.Spec) error {
	if err := e.checkSetupNetwork(ctx); err != nil {
		return err
	}
	earlier, err := e.api.ImageInspect(ctx, preparedTag(spec.Tenant, base.ID, spec.From))
	if err == nil && spec.From != "" {
		// Not every setup can run twice in one place.
		err := e.commit(ctx, earlier, name, spec)
		if err == nil || ctx.Err() != nil {
			return err
		}
		spec.Progress("the earlier image does not serve; setting up from nothing", false)
	}
	if err := e.commit(ctx, base, name, spec); err != nil {
		return err
	}
	if spec.Seeds == "" {
		return nil
	}
	return e.api.ImageTag(ctx, name, preparedTag(spec.Tenant, base.ID, spec.Seeds))
}

func (e *Engine) checkSetupNetwork(ctx context.Context) error {
	if e.SetupNetwork == "" {
		return nil
	}
	_, err := e.api.NetworkInspect(ctx, e.SetupNetwork, network.InspectOptions{})
	if errdefs.IsNotFound(err) {
		return sandbox.BackendUnusable("the engine has no network %s; correct --setup-network", e.SetupNetwork)
	}
	return err
}

// commit runs Spec.Prepare on an image, and saves the outcome.
func (e *Engine) commit(ctx context.Context, from image.InspectResponse, name string, spec sandbox.Spec) error {
	box, id, err := e.start(ctx, from, spec, role{privileged: true, network: e.SetupNetwork})
	if err != nil {
		return err
	}
	defer box.Close()
	box.Kept = true
	if err := spec.Prepare(ctx, box); err != nil {
		return err
	}
	spec.Progress("saving the prepared image", true)
	// Not paused: the guest would miss its pings, and take its executor for dead.
	// The empty settings change nothing. Podman 4 refuses a request without any.
	if _, err := e.api.ContainerCommit(ctx, id, container.CommitOptions{Reference: name, Config: &container.Config{}}); err != nil {
		return fmt.Errorf("save the prepared image: %w", err)
	}
	e.evict(ctx)
	return nil
}
