package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"

	"github.com/greenlight/greenlight/services/executor/internal/guestbin"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const preparedName = "greenlight-prepared"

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
	prepared, err := e.ensure(ctx, preparedTag(spec.Tenant, base.ID, spec.Key), func() error { return e.prepare(ctx, base, spec) })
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

func preparedTag(parts ...string) string {
	return fmt.Sprintf("%s:%.20x", preparedName, sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func isPreparedTag(tag string) bool { return strings.HasPrefix(tag, preparedName+":") }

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

// obtain finds an image that a run names.
// Those that Greenlight has made hold some tenant's code, so none may be named, not by its id either.
func (e *Engine) obtain(ctx context.Context, name string, spec sandbox.Spec) (image.InspectResponse, error) {
	found, err := e.ensure(ctx, name, func() error { return e.pull(ctx, name, spec.Progress) })
	labelled := found.Config != nil && found.Config.Labels[runLabel] != ""
	own := labelled || slices.ContainsFunc(familiar(found.RepoTags), isPreparedTag)
	if err == nil && (own || nameless(found)) {
		err = sandbox.Unusable("%s was made for another run, or has no name; give --image one that was pulled or tagged", name)
	}
	return found, err
}

// ensure finds an image or makes it. Of the jobs that want the same one, one makes it and the rest wait.
func (e *Engine) ensure(ctx context.Context, name string, build func() error) (image.InspectResponse, error) {
	if _, err := reference.ParseAnyReference(name); err != nil {
		return image.InspectResponse{}, sandbox.Unusable("%q is not an image name (%v); give --image one such as python:3.13", name, err)
	}
	unlock, err := e.imageLocks.Lock(ctx, name)
	if err != nil {
		return image.InspectResponse{}, err
	}
	defer unlock()
	found, err := e.api.ImageInspect(ctx, name)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	if err := build(); err != nil {
		return found, err
	}
	return e.api.ImageInspect(ctx, name)
}

func (e *Engine) prepare(ctx context.Context, base image.InspectResponse, spec sandbox.Spec) error {
	if err := e.checkSetupNetwork(ctx); err != nil {
		return err
	}
	name := preparedTag(spec.Tenant, base.ID, spec.Key)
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
