package docker

import (
	"context"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// digestOf pins an image. Of the registries that have it, the one in the name that it was asked for by comes first.
func digestOf(found image.InspectResponse, name string) *pb.ImageDigest {
	digest := &pb.ImageDigest{Id: found.ID}
	for _, candidate := range found.RepoDigests {
		if digest.GetReference() == "" || repository(candidate) == repository(name) {
			digest.Reference = candidate
		}
	}
	return digest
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

// Locate gives the name under which this engine has a pinned image or can pull it, or "" if it can do neither.
func (e *Engine) Locate(ctx context.Context, digest *pb.ImageDigest) (string, error) {
	if err := e.connect(ctx); err != nil {
		return "", err
	}
	found, err := e.api.ImageInspect(ctx, digest.GetId())
	if errdefs.IsNotFound(err) || err == nil && nameless(found) {
		return digest.GetReference(), nil
	}
	return digest.GetId(), err
}
