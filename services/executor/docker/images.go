package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/docker/go-units"

	"github.com/greenlight/greenlight/services/executor/sandbox"
)

const (
	preparedName = "greenlight-prepared"
	// maxPrepared bounds the bytes that prepared images add to the images they were made from.
	maxPrepared = 20 << 30
)

// Open implements sandbox.Backend. Spec.Prepare runs once, in a container that is then committed.
func (e *Engine) Open(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	if err := e.connect(ctx); err != nil {
		return nil, err
	}
	base, err := e.ensure(ctx, spec.Image, func() error { return e.pull(ctx, spec) })
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s:%.20x", preparedName, sha256.Sum256([]byte(base.ID+"\x00"+spec.Key)))
	prepared, err := e.ensure(ctx, name, func() error { return e.prepare(ctx, base, name, spec) })
	if err != nil {
		return nil, err
	}
	box, _, err := e.start(ctx, prepared, spec.Run, nil)
	if err == nil {
		box.Image = prepared.ID
	}
	return box, err
}

// ensure finds an image or makes it. Of the jobs that want the same one, one makes it and the rest wait.
func (e *Engine) ensure(ctx context.Context, name string, build func() error) (image.InspectResponse, error) {
	if _, err := reference.ParseAnyReference(name); err != nil {
		return image.InspectResponse{}, sandbox.Unusable("%q is not an image name (%v); give --image one such as python:3.13", name, err)
	}
	release, err := e.fence(ctx, name)
	if err != nil {
		return image.InspectResponse{}, err
	}
	defer release()
	found, err := e.api.ImageInspect(ctx, name)
	if !errdefs.IsNotFound(err) {
		return found, err
	}
	if err := build(); err != nil {
		return found, err
	}
	return e.api.ImageInspect(ctx, name)
}

func (e *Engine) fence(ctx context.Context, name string) (release func(), err error) {
	for {
		e.mu.Lock()
		held, taken := e.fences[name]
		if !taken {
			if held = make(chan struct{}); e.fences == nil {
				e.fences = map[string]chan struct{}{}
			}
			e.fences[name] = held
		}
		e.mu.Unlock()
		if !taken {
			return func() {
				e.mu.Lock()
				defer e.mu.Unlock()
				delete(e.fences, name)
				close(held)
			}, nil
		}
		select {
		case <-held:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e *Engine) prepare(ctx context.Context, base image.InspectResponse, name string, spec sandbox.Spec) error {
	box, id, err := e.start(ctx, base, spec.Run, setupCapabilities)
	if err != nil {
		return err
	}
	defer box.Close()
	if err := spec.Prepare(ctx, box); err != nil {
		return err
	}
	spec.Progress("saving the prepared image", true)
	// Not paused: the guest would miss its pings, and take its executor for dead.
	if _, err := e.api.ContainerCommit(ctx, id, container.CommitOptions{Reference: name}); err != nil {
		return fmt.Errorf("save the prepared image: %w", err)
	}
	e.evict(ctx)
	return nil
}

// evict removes the oldest prepared images past the limit. Docker keeps those in use.
func (e *Engine) evict(ctx context.Context) {
	images, _ := e.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", preparedName))})
	slices.SortFunc(images, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })
	var atMost, total int64
	for _, prepared := range images {
		atMost += prepared.Size
	}
	if atMost <= maxPrepared {
		return
	}
	for i, prepared := range images {
		if layers, _ := e.api.ImageHistory(ctx, prepared.ID); len(layers) > 0 {
			total += layers[0].Size
		}
		if total > maxPrepared && i > 0 {
			_, _ = e.api.ImageRemove(ctx, prepared.ID, image.RemoveOptions{})
		}
	}
}

func (e *Engine) pull(ctx context.Context, spec sandbox.Spec) error {
	spec.Progress("pulling "+spec.Image, false)
	stream, err := e.api.ImagePull(ctx, spec.Image, image.PullOptions{RegistryAuth: credentials(spec.Image)})
	if err == nil {
		defer stream.Close()
		err = followPull(stream, func(done, total int64) {
			spec.Progress(fmt.Sprintf("pulling %s: %s of %s", spec.Image, units.HumanSize(float64(done)), units.HumanSize(float64(total))), true)
		})
	}
	if err != nil && ctx.Err() == nil {
		return sandbox.Unusable("the image %s is not on this engine and could not be pulled; check --image, or `docker login` for a private one (%v)", spec.Image, err)
	}
	return err
}

// followPull adds up the layers' progress, and reports it once a second.
func followPull(stream io.Reader, report func(done, total int64)) error {
	layers, decoder := map[string]jsonmessage.JSONProgress{}, json.NewDecoder(stream)
	for reported := (time.Time{}); ; {
		var message jsonmessage.JSONMessage
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return message.Error
		case message.Status == "Download complete":
			layers[message.ID] = jsonmessage.JSONProgress{Current: layers[message.ID].Total, Total: layers[message.ID].Total}
		case message.Status == "Downloading" && message.Progress != nil:
			layers[message.ID] = *message.Progress
		}
		if len(layers) > 0 && time.Since(reported) >= time.Second {
			var done, total int64
			for _, layer := range layers {
				done, total = done+layer.Current, total+layer.Total
			}
			report(done, total)
			reported = time.Now()
		}
	}
}

// credentials returns what `docker login` stored for an image's registry, if anything.
func credentials(name string) string {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return ""
	}
	logins, server := config.LoadDefaultConfigFile(io.Discard), reference.Domain(named)
	for key := range logins.AuthConfigs {
		if strings.HasPrefix(key, "https://index."+server+"/") { // the default registry's login is filed under its index
			server = key
		}
	}
	stored, _ := logins.GetAuthConfig(server)
	encoded, _ := registry.EncodeAuthConfig(registry.AuthConfig{
		Username: stored.Username, Password: stored.Password, ServerAddress: stored.ServerAddress,
		IdentityToken: stored.IdentityToken, RegistryToken: stored.RegistryToken,
	})
	return encoded
}
