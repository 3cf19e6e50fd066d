package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// digestOf pins an image. Of the registries that have it, the one in the name that it was asked for by comes first.
func (e *Engine) digestOf(found image.InspectResponse, name string) *pb.ImageDigest {
	digest := &pb.ImageDigest{Id: found.ID, Content: contentDigest(found)}
	for _, candidate := range familiar(found.RepoDigests) {
		madeHere := strings.HasPrefix(candidate, "localhost/") || repository(candidate) == repository(preparedName)
		if !madeHere && (digest.GetReference() == "" || repository(candidate) == repository(name)) {
			digest.Reference = candidate
		}
	}
	digest.ReferenceUnconfirmed = digest.GetReference() != "" && e.traits.inventsDigests()
	return digest
}

// contentDigest covers an image's layers, and those of its settings that shape a sandbox or a service.
// Evidence holds it, so how it is made must not change.
func contentDigest(found image.InspectResponse) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q\n", found.Os, found.Architecture, found.RootFS.Layers)
	config := cmp.Or(found.Config, &dockerspec.DockerOCIImageConfig{})
	_, _ = fmt.Fprintf(hash, "%q %q %q %q %q %q %q\n", config.User, config.Env, config.Entrypoint, config.Cmd, config.WorkingDir,
		slices.Sorted(maps.Keys(config.Volumes)), slices.Sorted(maps.Keys(config.ExposedPorts)))
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

func repository(name string) string {
	if named, err := reference.ParseNormalizedNamed(name); err == nil {
		return named.Name()
	}
	return name
}

// nameless spots an image that no run may use, as it could be a step of another tenant's build.
func nameless(found image.InspectResponse) bool {
	return len(found.RepoTags)+len(found.RepoDigests) == 0
}

// Locate gives the id under which this engine has a pinned image, or "" if it does not have it.
func (e *Engine) Locate(ctx context.Context, digest *pb.ImageDigest) (string, error) {
	if err := e.connect(ctx); err != nil {
		return "", err
	}
	found, err := e.api.ImageInspect(ctx, digest.GetId())
	if err == nil && !nameless(found) {
		return found.ID, nil
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return "", err
	}
	if digest.GetContent() == "" {
		return "", nil
	}
	// Another kind of engine gives the same image another id.
	images, err := e.api.ImageList(ctx, image.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, listed := range images {
		if !isOthers(listed) {
			continue
		}
		found, err := e.api.ImageInspect(ctx, listed.ID)
		if err == nil && contentDigest(found) == digest.GetContent() {
			return found.ID, nil
		}
	}
	return "", nil
}
