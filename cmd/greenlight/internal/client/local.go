package client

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

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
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

// DialLocal reaches the gateway of a data folder, and hosts it if no other process does.
// It warns if another process will do the work with settings that differ from config and sandbox.
func DialLocal(ctx context.Context, config host.Config, sandbox pb.Sandbox, warn func(string)) (*Client, error) {
	l := &local{config: config}
	conn, err := l.dial(ctx, "")
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	found := differences(config.Describe(), l.holder, cmp.Or(sandbox, pb.Sandbox_SANDBOX_DOCKER))
	if len(found) > 0 {
		const notice = "Process %d holds the data folder and does the work, %s. To use yours, stop it or choose another --data-dir."
		warn(fmt.Sprintf(notice, l.holder.PID, strings.Join(found, ", and ")))
	}

	c, err := open("passthrough:///greenlight", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(l.dial))
	if err != nil {
		l.stop()
		return nil, err
	}
	c.local = l
	if err := c.greet(ctx, warn); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// differences says how the holder would work otherwise than this process. There are none unless both can work.
func differences(own, holder host.Card, backend pb.Sandbox) (found []string) {
	switch {
	case own.NoModel && holder.RunsChecks(): // the endpoint makes no difference
	case own.Endpoint == "" || holder.Endpoint == "":
		return nil
	case own.Endpoint != holder.Endpoint:
		found = append(found, "with a different endpoint, "+holder.Endpoint)
	case own.KeyHash != holder.KeyHash:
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
func (c *Client) greet(ctx context.Context, warn func(string)) error {
	pid := c.Holder().PID
	notice := time.AfterFunc(2*time.Second, func() {
		warn(fmt.Sprintf("Waiting for process %d, which holds the data folder. Is it suspended?", pid))
	})
	defer notice.Stop()
	_, err := grpc_health_v1.NewHealthClient(c.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err
}

// Holder describes who runs the services. With --server, that is a lasting one elsewhere.
func (c *Client) Holder() host.Card {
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

func (l *local) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.own != nil {
		l.failure = cmp.Or(l.failure, l.own.Close())
	}
}

// Failed says why the services that this process hosts have stopped, if they have.
func (c *Client) Failed() error {
	if c.local == nil {
		return nil
	}
	c.local.mu.Lock()
	defer c.local.mu.Unlock()
	return c.local.failure
}

// CanWork says why no model could be called for a run, if none could.
func (c *Client) CanWork() error {
	holder := c.Holder()
	if holder.Lasting || holder.Endpoint != "" {
		return nil
	}
	return c.local.config.Endpoint.Check()
}

// Ready refuses to set work going that nobody would do.
func (c *Client) Ready(detach bool) error {
	if detach && !c.Holder().Lasting {
		return errors.New("--detach needs a server to carry on the run; start `greenlight serve`, or give --server")
	}
	return c.CanWork()
}

// Host is the services that this process runs itself, or nil.
func (c *Client) Host() *host.Host {
	if c.local == nil {
		return nil
	}
	c.local.mu.Lock()
	defer c.local.mu.Unlock()
	return c.local.own
}
