// Package docker is the back end that runs sandboxes as containers.
package docker

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"golang.org/x/sync/semaphore"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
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
	// Optional lets containers run on an engine that cannot bound their memory or processes.
	Optional bool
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

	mu     sync.Mutex
	api    *client.Client
	traits traits
	starts *semaphore.Weighted
	// imageLocks are held, by an image's name, while a job finds or makes it.
	imageLocks backend.Locks
	// limitsHold is set once a container has been seen to get its limits, or to need none.
	limitsHold atomic.Bool
	// warnings are those of the engine that have been passed on.
	warnings sync.Map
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
	// Not filtered by status, as Podman refuses one that it does not have.
	own := filters.NewArgs(filters.Arg("label", installationLabel+"="+e.Installation))
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: own})
	for _, c := range containers {
		if isLeftOver(c) {
			e.remove(ctx, c.ID)
		}
	}
	return e.unlessDown(ctx, errors.Join(err, e.sweepImages(ctx)))
}

func isLeftOver(c container.Summary) bool {
	switch c.State {
	case container.StateCreated:
		return time.Since(time.Unix(c.Created, 0)) > abandonedAfter
	case container.StateExited, container.StateDead, "stopped": // the last is Podman's
		return true
	}
	return false
}
