// Package docker is the back end that runs sandboxes as containers.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"golang.org/x/sync/semaphore"

	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// Labels on containers and images.
const (
	installationLabel = "greenlight.installation"
	runLabel          = "greenlight.run"
)

const (
	// startsPerCPU bounds the containers that start at once.
	startsPerCPU = 4
	// abandonedAfter is how long a container may wait to be started before Sweep removes it.
	abandonedAfter = 30 * time.Second
)

// Limits bound each container.
type Limits struct {
	// CPUs is capped at what the engine's machine has.
	CPUs float64
	// Memory is in bytes, with no swap.
	Memory    int64
	Processes int64
	// Disk is how many bytes a container may write. It is measured now and then, so is not exact. Zero is no limit.
	Disk int64
}

// An Engine makes sandboxes on one Docker engine. It connects on first use.
type Engine struct {
	// Installation tells this Greenlight's containers from another's on the same engine.
	Installation string
	Limits       Limits
	Provisions   sandbox.Provisions
	Retention    Retention
	// SetupNetwork is a Docker network for setup and builds, or empty for none.
	SetupNetwork string
	// Runtime is one that the engine knows, such as gVisor's runsc, or empty for its default.
	Runtime string
	// Known takes the engine to be there, and so only restarting, even if it has never answered.
	Known bool

	mu             sync.Mutex
	api            *client.Client
	cpus           int
	defaultRuntime string
	starts         *semaphore.Weighted
	// imageLocks has a channel for each image that a job is finding or making, which is closed when it is done.
	imageLocks sync.Map
	// warnings are those of the engine that have been passed on.
	warnings sync.Map
}

// connect finds the engine as the docker command would.
func (e *Engine) connect(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.api != nil {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, 20*time.Second)
	defer stop()
	host := os.Getenv(client.EnvOverrideHost)
	if host == "" {
		current, _ := exec.CommandContext(ctx, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").Output()
		host = cmp.Or(strings.TrimSpace(string(current)), client.DefaultDockerHost)
	}
	options := []client.Opt{client.FromEnv, client.WithAPIVersionNegotiation(), client.WithHost(host)}
	ssh, _ := connhelper.GetConnectionHelper(host)
	if ssh != nil {
		options = append(options, client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return sandbox.Unusable("cannot use the Docker engine at %s (check DOCKER_HOST): %v", host, err)
	}
	info, err := api.Info(ctx)
	if err != nil {
		_ = api.Close()
		why := ": " + err.Error()
		if strings.HasPrefix(err.Error(), "Cannot connect to the Docker daemon") {
			why = ""
		}
		return &sandbox.UnusableError{Transient: e.Known, Reason: fmt.Sprintf(
			"no Docker engine answers at %s%s; start Docker or set DOCKER_HOST, or on a disposable machine use --sandbox local", host, why)}
	}
	_, hasRuntime := info.Runtimes[e.Runtime]
	if !hasRuntime && e.Runtime != "" {
		_ = api.Close()
		return sandbox.Unusable("the Docker engine at %s has no runtime %s; correct --runtime, or add it to the engine's daemon.json",
			host, e.Runtime)
	}
	e.api, e.cpus, e.defaultRuntime = api, info.NCPU, info.DefaultRuntime
	e.starts = semaphore.NewWeighted(int64(startsPerCPU * max(info.NCPU, 1)))
	return nil
}

// unlessDown gives an error as it is, unless the engine has gone away, which would explain any.
func (e *Engine) unlessDown(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	if couldNotConnect(err) { // it may be back by the time that it is asked
		return e.stoppedAnswering()
	}
	ctx, stop := context.WithTimeout(ctx, 5*time.Second)
	defer stop()
	return cmp.Or(e.Check(ctx), err)
}

// couldNotConnect also knows the failure to attach, to which the client gives no type of its own.
func couldNotConnect(err error) bool {
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return client.IsErrConnectionFailed(err) || isNetwork && failed.Op == "dial"
}

func (e *Engine) stoppedAnswering() error {
	return &sandbox.UnusableError{Transient: true, Reason: "the Docker engine at " + e.api.DaemonHost() + " has stopped answering"}
}

// Check says why the engine cannot be used now, if it cannot.
func (e *Engine) Check(ctx context.Context) error {
	if err := e.connect(ctx); err != nil {
		return err
	}
	if _, down := e.api.Ping(ctx); down != nil {
		return e.stoppedAnswering()
	}
	return nil
}

// Describe says which engine answers.
func (e *Engine) Describe(ctx context.Context) (string, error) {
	if err := e.connect(ctx); err != nil {
		return "", err
	}
	version, err := e.api.ServerVersion(ctx)
	return fmt.Sprintf("Docker %s at %s", version.Version, e.api.DaemonHost()), err
}

// Close drops the connections.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.api != nil {
		_ = e.api.Close()
	}
}

// Sweep removes this installation's containers that were never started, or
// were left by an engine's crash. Running ones end when their executor does.
// It also removes the prepared images that no run needs any more.
func (e *Engine) Sweep(ctx context.Context) error {
	if err := e.connect(ctx); err != nil {
		return err
	}
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(
		filters.Arg("label", installationLabel+"="+e.Installation),
		filters.Arg("status", "created"), filters.Arg("status", "exited"), filters.Arg("status", "dead"),
	)})
	for _, c := range containers {
		if c.State != container.StateCreated || time.Since(time.Unix(c.Created, 0)) > abandonedAfter {
			e.remove(ctx, c.ID)
		}
	}
	return e.unlessDown(ctx, errors.Join(err, e.sweepImages(ctx)))
}
