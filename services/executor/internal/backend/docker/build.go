package docker

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// build makes an image from the repository's Dockerfile. Its RUN steps join the
// network of a container that holds only the guest, so they go out as setup does.
// That needs the engine's classic builder: BuildKit has no such network mode.
func (e *Engine) build(ctx context.Context, name string, spec sandbox.Spec) error {
	dockerfile := spec.Environment.GetDockerfile()
	spec.Progress("building "+dockerfile, false)
	patterns, err := ignorefile.ReadAll(strings.NewReader(spec.Build.Ignore))
	ignored, bad := patternmatcher.New(patterns)
	if err := errors.Join(err, bad); err != nil {
		return sandbox.Unusable(".dockerignore: %v", err)
	}
	tunnel, id, err := e.startTunnel(ctx, spec)
	if err != nil {
		return err
	}
	defer tunnel.Close()

	files, feed := io.Pipe()
	defer files.Close()
	keep := func(path string) bool {
		skip, _ := ignored.MatchesOrParentMatches(path)
		return !skip || path == spec.Build.Dockerfile || path == ".dockerignore"
	}
	go func() {
		feed.CloseWithError(writeContext(feed, spec.Build, keep))
	}()
	response, err := e.api.ImageBuild(ctx, files, build.ImageBuildOptions{
		Version: build.BuilderV1, Dockerfile: spec.Build.Dockerfile, Target: spec.Environment.GetBuild().GetTarget(),
		Tags: []string{name}, Remove: true, ForceRemove: true,
		Labels:      map[string]string{runLabel: spec.Run}, // or a lone FROM would give that very image this name
		NetworkMode: "container:" + id, BuildArgs: e.buildArguments(spec, tunnel), AuthConfigs: allCredentials(),
		Memory: e.Limits.Memory, MemorySwap: e.Limits.Memory, CPUPeriod: cpuPeriod, CPUQuota: e.cpuQuota(),
	})
	var said lastBytes
	if err == nil {
		defer response.Body.Close()
		err = jsonmessage.DisplayJSONMessagesStream(response.Body, &said, 0, false, nil)
	}
	if err != nil && ctx.Err() == nil {
		return sandbox.Unusable("%s does not build: %v\n%s", dockerfile, err, ansi.Strip(string(said)))
	}
	return err
}

func (e *Engine) buildArguments(spec sandbox.Spec, tunnel *sandbox.Box) map[string]*string {
	// BuildKit predefines these. The classic builder would leave them empty.
	architecture := e.traits.architecture
	values := map[string]string{"TARGETOS": "linux", "TARGETARCH": architecture, "TARGETPLATFORM": "linux/" + architecture}
	maps.Copy(values, spec.Environment.GetBuild().GetArgs())
	for _, variable := range sandbox.ProxyEnv(tunnel.ProxyAddress) {
		name, value, _ := strings.Cut(variable, "=")
		// Docker predefines these arguments, and keeps them out of the image and its cache keys.
		if slices.Contains([]string{"http_proxy", "https_proxy", "no_proxy"}, strings.ToLower(name)) {
			values[name] = value
		}
	}
	arguments := map[string]*string{}
	for name, value := range values {
		arguments[name] = &value
	}
	return arguments
}

// writeContext runs in a goroutine of its own, so it catches its own panics.
func writeContext(to io.Writer, from sandbox.Build, keep func(path string) bool) (err error) {
	defer queue.Catch(&err)
	w := tar.NewWriter(to)
	return errors.Join(from.Files(w, keep), w.Close())
}

func (e *Engine) startTunnel(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, string, error) {
	empty, err := e.ensureEmpty(ctx)
	if err != nil {
		return nil, "", err
	}
	if err := e.checkSetupNetwork(ctx); err != nil {
		return nil, "", err
	}
	tunnel, id, err := e.start(ctx, empty, spec, role{bare: true, network: e.SetupNetwork})
	if err == nil {
		tunnel.SetProxy(spec.Build.Proxy)
	}
	return tunnel, id, err
}
