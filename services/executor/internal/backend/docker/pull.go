package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/docker/go-units"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func (e *Engine) pull(ctx context.Context, name string, progress func(string, bool)) error {
	progress("pulling "+name, false)
	err := e.pullFor(ctx, name, "", progress)
	// Many images are made for amd64 alone, and Docker Desktop can emulate that.
	if err != nil && otherPlatform.MatchString(err.Error()) && e.traits.architecture != "amd64" {
		progress(name+" has no build for "+e.traits.architecture+"; trying that for amd64, which needs emulation", false)
		err = e.pullFor(ctx, name, "linux/amd64", progress)
	}
	if err != nil && otherPlatform.MatchString(err.Error()) {
		return sandbox.Unusable("the image %s has no build for linux/%s; give another --image (%v)", name, e.traits.architecture, err)
	}
	if err != nil && ctx.Err() == nil {
		return sandbox.Unusable("the image %s is not on this engine and could not be pulled; "+
			"check --image, or `docker login` for a private one (%v)", name, err)
	}
	return err
}

// otherPlatform is how Docker's two image stores, and Podman, say that an image is only for other machines.
var otherPlatform = regexp.MustCompile(`no matching manifest|no match for platform|no image found in (manifest list|image index)`)

// pullFor pulls an image for a platform, or with "" for the engine's own.
func (e *Engine) pullFor(ctx context.Context, name, platform string, progress func(string, bool)) error {
	stream, err := e.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: credentials(name), Platform: platform})
	if err != nil {
		return err
	}
	defer stream.Close()
	return followPull(stream, func(done, total int64) {
		progress(fmt.Sprintf("pulling %s: %s of %s", name, units.HumanSize(float64(done)), units.HumanSize(float64(total))), true)
	})
}

// followPull adds up the layers' progress, and reports it once a second.
func followPull(stream io.Reader, report func(done, total int64)) error {
	layers := map[string]jsonmessage.JSONProgress{}
	decoder := json.NewDecoder(stream)
	var reported time.Time
	for {
		var message jsonmessage.JSONMessage
		err := decoder.Decode(&message)
		switch {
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
				done += layer.Current
				total += layer.Total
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
	logins := config.LoadDefaultConfigFile(io.Discard)
	server := reference.Domain(named)
	for key := range logins.AuthConfigs {
		if strings.HasPrefix(key, "https://index."+server+"/") { // the default registry's login is filed under its index
			server = key
		}
	}
	stored, _ := logins.GetAuthConfig(server)
	encoded, _ := registry.EncodeAuthConfig(registry.AuthConfig(stored))
	return encoded
}

// allCredentials is for a build, which may pull from any registry.
func allCredentials() map[string]registry.AuthConfig {
	stored, _ := config.LoadDefaultConfigFile(io.Discard).GetAllCredentials()
	all := map[string]registry.AuthConfig{}
	for server, login := range stored {
		all[server] = registry.AuthConfig(login)
	}
	return all
}

// Pull fetches an image, unless the engine has it.
func (e *Engine) Pull(ctx context.Context, name string, progress func(text string, transient bool)) error {
	if err := e.connect(ctx); err != nil {
		return err
	}
	_, err := e.ensure(ctx, name, func() error { return e.pull(ctx, name, progress) })
	return err
}
