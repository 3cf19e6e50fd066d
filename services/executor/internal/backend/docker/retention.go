package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
)

// A prepared image holds a repository's code, so it must go when the last run on that code does. Installations that
// share an engine share its images too. So each marks those that it uses with a tag of its own, a hold:
//
//	greenlight-prepared:held.FOLDER.INSTALLATION.SOURCE.IMAGE
//
// It drops the hold once its store has dropped the source, and whoever drops the last hold removes the image.

const holdPrefix = preparedName + ":held."

// Retention ties prepared images to the runs that use them. With the zero value no image is held.
type Retention struct {
	// Folder is the data folder. Its holds can be found by its path even when it has been deleted.
	Folder string
	// Stored reports whether any run still has a source, which is named as in sandbox.Spec.
	Stored func(ctx context.Context, source string) (bool, error)
}

func shortHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (e *Engine) folderPrefix() string { return holdPrefix + shortHash(e.Retention.Folder) + "." }

// hold keeps an image for as long as a source is stored.
func (e *Engine) hold(ctx context.Context, prepared image.InspectResponse, source string) error {
	if source == "" || e.Retention.Stored == nil {
		return nil
	}
	tag := e.folderPrefix() + strings.Join([]string{shortHash(e.Installation), source, shortHash(prepared.ID)}, ".")
	if slices.Contains(familiar(prepared.RepoTags), tag) {
		return nil
	}
	return e.api.ImageTag(ctx, prepared.ID, tag)
}

// ownSource gives the source of a hold that this installation has made, and otherwise "".
func (e *Engine) ownSource(tag string) string {
	parts := strings.Split(strings.TrimPrefix(tag, holdPrefix), ".")
	if len(parts) != 4 || parts[1] != shortHash(e.Installation) {
		return ""
	}
	return parts[2]
}

// sweepImages drops the holds on sources that are gone.
func (e *Engine) sweepImages(ctx context.Context) error {
	if e.Retention.Stored == nil {
		return nil
	}
	var unknown error
	isOver := func(hold string) bool {
		source := e.ownSource(hold)
		if source == "" {
			return false
		}
		stored, err := e.Retention.Stored(ctx, source)
		unknown = errors.Join(unknown, err)
		return err == nil && !stored
	}
	_, err := e.release(ctx, isOver, backend.UnheldTime)
	return errors.Join(unknown, err)
}

// Cleared counts prepared images.
type Cleared struct {
	Removed int
	// InUse were due, and stay because a container runs on them.
	InUse int
}

// Clear drops the holds of a data folder, or with everyones all holds, and removes the images that this frees.
func (e *Engine) Clear(ctx context.Context, everyones bool) (Cleared, error) {
	if err := e.connect(ctx); err != nil {
		return Cleared{}, err
	}
	if everyones {
		return e.release(ctx, func(string) bool { return true }, 0)
	}
	return e.release(ctx, func(hold string) bool { return strings.HasPrefix(hold, e.folderPrefix()) }, backend.UnheldTime)
}

// release drops the holds that are over. It removes the images that are left without one, and those that have had none for a time.
func (e *Engine) release(ctx context.Context, isOver func(hold string) bool, unheldFor time.Duration) (Cleared, error) {
	var cleared Cleared
	images, err := e.api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", preparedName))})
	if err != nil {
		return cleared, err
	}
	var failures []error
	for _, prepared := range images {
		stale := time.Since(time.Unix(prepared.Created, 0)) >= unheldFor
		tags, frees := dueTags(familiar(prepared.RepoTags), isOver, stale)
		err := e.untag(ctx, tags)
		switch {
		case errdefs.IsConflict(err):
			cleared.InUse++
		case err != nil:
			failures = append(failures, err)
		case frees:
			cleared.Removed++
		}
	}
	return cleared, errors.Join(failures...)
}

// dueTags picks the tags to take from an image, and reports whether those are all of Greenlight's.
// The holds come last: the engine refuses to take the last tag of an image in use, and the next sweep must find it.
func dueTags(tags []string, isOver func(hold string) bool, stale bool) (due []string, all bool) {
	var names, over []string
	held := false
	for _, tag := range tags {
		switch {
		case !isPreparedTag(tag):
		case !strings.HasPrefix(tag, holdPrefix):
			names = append(names, tag)
		case isOver(tag):
			over = append(over, tag)
		default:
			held = true
		}
	}
	if held || len(over) == 0 && !stale {
		return over, false
	}
	return append(names, over...), true
}

func (e *Engine) untag(ctx context.Context, tags []string) error {
	for _, tag := range tags {
		_, err := e.api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true})
		if err != nil && !errdefs.IsNotFound(err) { // another executor may be sweeping too
			return err
		}
	}
	return nil
}
