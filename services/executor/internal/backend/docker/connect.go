package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
	"golang.org/x/sync/semaphore"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// connect finds the engine as the docker command would.
func (e *Engine) connect(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.api != nil {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, 20*time.Second)
	defer stop()
	at := findEndpoint(ctx)
	api, err := at.client()
	if err != nil {
		return sandbox.BackendUnusable("cannot use the Docker engine at %s (check DOCKER_HOST): %v", at.host, err)
	}
	found, err := readTraits(ctx, api)
	if err != nil {
		_ = api.Close()
		return e.noAnswer(at.host, err)
	}
	if err := found.checkRuntime(e.Runtime, at.host); err != nil {
		_ = api.Close()
		return err
	}
	e.api, e.traits = api, found
	e.starts = semaphore.NewWeighted(int64(startsPerCPU * max(found.cpus, 1)))
	return nil
}

func (e *Engine) noAnswer(host string, err error) error {
	why := ": " + err.Error()
	if strings.HasPrefix(err.Error(), "Cannot connect to the Docker daemon") { // which says no more
		why = ""
	}
	const advice = "start Docker or set DOCKER_HOST, or on a disposable machine use --sandbox local"
	reason := fmt.Sprintf("no Docker engine answers at %s%s; %s", host, why, advice)
	return &sandbox.UnusableError{Reason: reason, Transient: e.Known, BackendFault: true}
}

// An endpoint is where an engine listens.
type endpoint struct {
	host string
	// tls is what a Docker context gives. It is nil if there is no context, or that has no TLS.
	tls *tlsconfig.Options
}

// findEndpoint takes DOCKER_HOST, or else the docker command's current context.
func findEndpoint(ctx context.Context) endpoint {
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		return endpoint{host: host}
	}
	var current struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
		Storage struct{ TLSPath string }
	}
	// With no docker command, there is no context either.
	described, _ := exec.CommandContext(ctx, "docker", "context", "inspect", "--format", "{{json .}}").Output()
	_ = json.Unmarshal(described, &current)

	stored := func(name string) string {
		name = filepath.Join(current.Storage.TLSPath, "docker", name)
		if _, err := os.Stat(name); err != nil || !filepath.IsAbs(name) {
			return ""
		}
		return name
	}
	found := endpoint{host: cmp.Or(current.Endpoints.Docker.Host, client.DefaultDockerHost)}
	options := tlsconfig.Options{
		CAFile: stored("ca.pem"), CertFile: stored("cert.pem"), KeyFile: stored("key.pem"),
		InsecureSkipVerify: current.Endpoints.Docker.SkipTLSVerify, ExclusiveRootPools: true,
	}
	if options.CAFile != "" || options.CertFile != "" || options.InsecureSkipVerify {
		found.tls = &options
	}
	return found
}

func (at endpoint) client() (*client.Client, error) {
	options := []client.Opt{client.FromEnv, client.WithAPIVersionNegotiation()}
	if at.tls != nil && strings.HasPrefix(at.host, "tcp://") {
		config, err := tlsconfig.Client(*at.tls)
		if err != nil {
			return nil, err
		}
		secured := &http.Client{Transport: &http.Transport{TLSClientConfig: config}, CheckRedirect: client.CheckRedirect}
		options = append(options, client.WithHTTPClient(secured))
	}
	options = append(options, client.WithHost(at.host))
	ssh, _ := connhelper.GetConnectionHelper(at.host)
	if ssh != nil {
		options = append(options, client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer))
	}
	return client.NewClientWithOpts(options...)
}
