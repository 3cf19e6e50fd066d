package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	stream, err := e.api.ImagePull(ctx, name, image.PullOptions{RegistryAuth: credentials(name)})
	if err == nil {
		defer stream.Close()
		err = followPull(stream, func(done, total int64) {
			progress(fmt.Sprintf("pulling %s: %s of %s", name, units.HumanSize(float64(done)), units.HumanSize(float64(total))), true)
		})
	}
	if err != nil && ctx.Err() == nil {
		return sandbox.Unusable("the image %s is not on this engine and could not be pulled; "+
			"check --image, or `docker login` for a private one (%v)", name, err)
	}
	return err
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
