package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// local joins the holder of the data folder, or becomes it. The gRPC client
// dials again when a holder leaves, which is how a joiner takes over.
type local struct {
	config host.Config

	mu     sync.Mutex
	holder host.Card
	own    *host.Host
	closed bool
	// failure is why this process's own services stopped.
	failure error
}

func (a *app) joinOrHost(ctx context.Context, work bool) (*local, error) {
	config, err := a.hostConfig(bus.Services...)
	if err != nil {
		return nil, err
	}
	// Only this user can reach the socket, so each run's own --sandbox is the operator's choice.
	config.Gateway.Sandboxes = []pb.Sandbox{pb.Sandbox_SANDBOX_DOCKER, pb.Sandbox_SANDBOX_LOCAL}
	config.Services = []string{bus.Gateway}
	if work && (a.trial || config.Endpoint.Check() == nil) {
		config.Services = bus.Services
	}
	return a.reach(ctx, config)
}

func (a *app) reach(ctx context.Context, config host.Config) (*local, error) {
	l := &local{config: config}
	conn, err := l.dial(ctx, "")
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	own := config.Describe()
	holder := l.holder
	if own.Endpoint != "" && holder.Endpoint != "" {
		found := differences(own, holder, cmp.Or(a.backend(), pb.Sandbox_SANDBOX_DOCKER))
		if len(found) > 0 {
			difference := strings.Join(found, ", and ")
			const notice = "Process %d holds the data folder and does the work, %s. To use yours, stop it or choose another --data-dir."
			a.stderr.Prose(ui.Yellow(fmt.Sprintf(notice, holder.PID, difference)))
		}
	}
	return l, nil
}

func differences(own, holder host.Card, backend pb.Sandbox) (found []string) {
	if own.Endpoint != holder.Endpoint {
		found = append(found, "with a different endpoint, "+holder.Endpoint)
	} else if own.KeyHash != holder.KeyHash {
		found = append(found, "with a different "+own.KeySetting)
	}
	if len(holder.Sandboxes) > 0 && !slices.Contains(holder.Sandboxes, backend) {
		found = append(found, "with a different sandbox, --sandbox "+runs.Word(holder.Sandboxes[0], "SANDBOX_"))
	}
	if own.DockerHost != holder.DockerHost {
		found = append(found, fmt.Sprintf("with a different sandbox engine, DOCKER_HOST=%q", holder.DockerHost))
	}
	for _, name := range slices.Sorted(maps.Keys(own.Flags)) {
		if own.Flags[name] != holder.Flags[name] {
			found = append(found, "without your --"+name)
		}
	}
	return found
}

// greet waits for the holder's first answer, and says why if that takes long.
func (a *app) greet(ctx context.Context, c *client) error {
	pid := c.holder().PID
	notice := time.AfterFunc(2*time.Second, func() {
		a.stderr.Prose(ui.Yellow(fmt.Sprintf("Waiting for process %d, which holds the data folder. Is it suspended?", pid)))
	})
	defer notice.Stop()
	_, err := grpc_health_v1.NewHealthClient(c.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err
}

// holder describes who runs the services. With --server, that is a lasting one elsewhere.
func (c *client) holder() host.Card {
	if c.local == nil {
		return host.Card{Lasting: true}
	}
	c.local.mu.Lock()
	defer c.local.mu.Unlock()
	return c.local.holder
}

func (l *local) dial(ctx context.Context, _ string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	deadline := time.Now().Add(time.Minute)
	for !l.closed {
		conn, holder, err := host.Join(ctx, l.config.DataDir)
		if err == nil {
			l.holder = holder
			return conn, nil
		}
		if l.own != nil {
			l.failure = cmp.Or(l.failure, l.own.Close(), err)
			return nil, l.failure
		}
		// A holder that does not answer is starting or leaving.
		l.own, err = host.Start(ctx, l.config)
		if err == nil {
			continue
		}
		if !errors.Is(err, host.ErrHeld) || time.Now().After(deadline) {
			return nil, err
		}
		if bus.Sleep(ctx, 20*time.Millisecond) != nil {
			return nil, err
		}
	}
	return nil, net.ErrClosed
}

func (l *local) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.own != nil {
		l.failure = cmp.Or(l.failure, l.own.Close())
	}
}

// failed says why the services that this process hosts have stopped, if they have.
func (c *client) failed() error {
	if c.local == nil {
		return nil
	}
	c.local.mu.Lock()
	defer c.local.mu.Unlock()
	return c.local.failure
}

// canWork says why no model could be called for a run, if none could.
func (c *client) canWork() error {
	if holder := c.holder(); holder.Lasting || holder.Endpoint != "" {
		return nil
	}
	return c.local.config.Endpoint.Check()
}
