package docker

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/jsonmessage"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const preparedName = "greenlight-prepared"

func preparedTag(parts ...string) string {
	return fmt.Sprintf("%s:%.20x", preparedName, sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func isPreparedTag(tag string) bool { return strings.HasPrefix(tag, preparedName+":") }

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

// emptyImage holds nothing. The guest needs nothing.
const emptyImage = "greenlight-empty:1"

func (e *Engine) ensureEmpty(ctx context.Context) (image.InspectResponse, error) {
	return e.ensure(ctx, emptyImage, func() error {
		const emptyTarSize = 1024 // the two blocks of zeros that end an archive
		source := image.ImportSource{Source: bytes.NewReader(make([]byte, emptyTarSize)), SourceName: "-"}
		progress, err := e.api.ImageImport(ctx, source, emptyImage, image.ImportOptions{})
		if err != nil {
			return err
		}
		defer progress.Close()
		return jsonmessage.DisplayJSONMessagesStream(progress, io.Discard, 0, false, nil)
	})
}
