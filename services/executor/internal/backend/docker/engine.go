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

// startsPerCPU bounds the containers that start at once.
const startsPerCPU = 4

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
