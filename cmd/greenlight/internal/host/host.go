// Package host runs any of the four services in this process.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/docker"
	"github.com/greenlight/greenlight/services/executor/sandbox"
	"github.com/greenlight/greenlight/services/gateway"
)

// All is every service.
var All = []string{queue.Gateway, queue.Planner, queue.Executor, queue.Verifier}

// A Config says what to run, and how.
type Config struct {
	Services []string
	DataDir  string
	// NATS is the URL of a server. Empty embeds one, which stores in DataDir.
	NATS     string
	Replicas int
	// Listen is the gateway's TCP address, and Token its secret. Empty serves the Unix socket alone.
	Listen, Token string
	Gateway       gateway.Settings
	Endpoint      model.Endpoint
	// Slots is how many sandboxes run at once.
	Slots      int
	Limits     docker.Limits
	Networks   []netip.Prefix
	Provisions sandbox.Provisions
	// SetupNetwork is a Docker network for setup, or empty.
	SetupNetwork string
	// Secrets are variables for setup alone.
	Secrets map[string]string
	// BaselineWait is how long the baseline may hold up a plan.
	BaselineWait time.Duration
	// Flags are the values of the flags that made this, for joiners to compare.
	Flags map[string]string
	Log   *slog.Logger
}

// A Host is running services.
type Host struct {
	// Address is where the gateway listens on TCP, or nil.
	Address net.Addr

	config   Config
	folder   *folder
	bus      *bus.Bus
	sources  tree.Cache
	group    *errgroup.Group
	stop     context.CancelFunc
	failed   <-chan struct{}
	cleanups []func()
}

// Start runs the services until Close. With the embedded server it fails with
// ErrHeld if another process has the data folder.
func Start(ctx context.Context, config Config) (*Host, error) {
	h := &Host{config: config}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	h.group, serving = errgroup.WithContext(serving)
	h.stop, h.failed = stop, serving.Done()
	err := h.open(ctx)
	if err == nil {
		h.startWorkers(serving)
	}
	if err == nil && slices.Contains(config.Services, queue.Gateway) {
		err = h.startGateway(serving)
	}
	if err != nil {
		_ = h.Close()
		return nil, err
	}
	return h, nil
}

// Failed is closed when a service has stopped. Close then says why.
func (h *Host) Failed() <-chan struct{} { return h.failed }

// Close hands back the jobs in hand, removes their sandboxes, and frees the data folder.
func (h *Host) Close() error {
	h.stop()
	err := h.group.Wait()
	for _, cleanup := range slices.Backward(h.cleanups) {
		cleanup()
	}
	h.cleanups = nil
	return err
}

func (h *Host) later(cleanup func()) { h.cleanups = append(h.cleanups, cleanup) }

// open takes the data folder if it is needed, and connects to NATS.
func (h *Host) open(ctx context.Context) (err error) {
	embedded := h.config.NATS == ""
	if err := MakeFolder(h.config.DataDir); err != nil {
		return err
	}
	if slices.Contains(h.config.Services, queue.Gateway) {
		// A gateway on an external server can do without the folder, and so without its socket.
		if h.folder, err = hold(h.config.DataDir); err == nil {
			h.later(h.folder.release)
		} else if embedded || !errors.Is(err, ErrHeld) {
			return err
		}
	}
	options := []nats.Option{nats.Name("greenlight"), nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond), nats.PingInterval(5 * time.Second)}
	if embedded {
		server, err := bus.Embed(filepath.Join(h.config.DataDir, "nats"))
		if err != nil {
			return err
		}
		h.later(func() {
			server.Shutdown()
			server.WaitForShutdown()
		})
		options = append(options, nats.InProcessServer(server))
	}
	conn, err := nats.Connect(h.config.NATS, options...)
	if err != nil {
		return fmt.Errorf("cannot reach the NATS server given by --nats: %w", err)
	}
	h.later(func() {
		_ = conn.FlushTimeout(time.Second) // the last acks and naks
		conn.Close()
	})
	if h.bus, err = bus.Open(ctx, conn, cmp.Or(h.config.Replicas, 1)); err != nil {
		return err
	}
	h.sources = tree.Cache{Dir: filepath.Join(h.config.DataDir, "sources"), Bus: h.bus}
	if embedded {
		return queue.Recall(ctx, h.bus)
	}
	return nil
}

func (h *Host) startGateway(ctx context.Context) error {
	g := &gateway.Gateway{Settings: h.config.Gateway, Bus: h.bus, Sources: h.sources, Log: h.config.Log}
	server := g.Server(h.config.Token)
	h.group.Go(func() error {
		defer server.Stop()
		return g.Serve(ctx)
	})
	serve := func(listener net.Listener) {
		h.group.Go(func() error {
			if err := server.Serve(listener); ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
	if h.config.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.config.Listen)
		if err != nil {
			return fmt.Errorf("%w; choose another --listen", err)
		}
		h.Address = listener.Addr()
		serve(listener)
	}
	if h.folder == nil {
		return nil
	}
	socket, err := h.folder.listen(ctx, h.config.Describe())
	if err == nil {
		serve(socket)
	}
	return err
}
