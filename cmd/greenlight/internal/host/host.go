// Package host runs any of the four services in this process.
package host

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/gateway"
)

// A Config says what to run, and how.
type Config struct {
	Services []string
	DataDir  string
	NATS     NATS
	// Listen is the gateway's TCP address. Empty serves the Unix socket alone.
	Listen string
	// HTTP is the review page's address. Empty serves none.
	HTTP string
	// ForgeListen is the address for forges' webhooks, which must show ForgeSecret. Empty takes none.
	ForgeListen, ForgeSecret string
	// TLS, if set, is for all three.
	TLS      *tls.Config
	Gateway  gateway.Settings
	Endpoint model.Endpoint
	// NoModel keeps the workers to the runs that call no model.
	NoModel bool
	// Slots is how many sandboxes run at once.
	Slots      int
	Limits     executor.Limits
	Networks   []netip.Prefix
	Provisions executor.Provisions
	// SetupNetwork is a Docker network for setup, and Runtime the containers' runtime. Either may be empty.
	SetupNetwork, Runtime string
	// Pods are the settings of the Kubernetes back end. Without a GuestImage there is none.
	Pods executor.Pods
	// Secrets are variables for setup alone.
	Secrets map[string]string
	// BaselineWait is how long the baseline may hold up a plan.
	BaselineWait time.Duration
	// Temporary means that the store is removed when the command ends.
	Temporary bool
	// Flags are the values of the flags that made this, for joiners to compare.
	Flags map[string]string
	Log   *slog.Logger
	// Monitor is for a server.
	Monitor *Monitor
}

// A Host is running services.
type Host struct {
	// Address is where the gateway listens on TCP, or nil.
	Address *net.TCPAddr
	// PageAddress is where the review page listens, and PageURL where browsers reach it. Both are nil if it does not.
	PageAddress *net.TCPAddr
	PageURL     *url.URL

	config   Config
	folder   *folder
	bus      *bus.Bus
	sources  tree.Cache
	group    *errgroup.Group
	stop     context.CancelFunc
	failed   <-chan struct{}
	cleanups []func()
	// Each is nil unless this process has it.
	gateway    *gateway.Gateway
	engine     interface{ Check(context.Context) error }
	engineDown atomic.Bool
}

// Start runs the services until Close. With the embedded server it fails with
// ErrHeld if another process has the data folder.
func Start(ctx context.Context, config Config) (*Host, error) {
	h, serving := newHost(ctx, config)
	if err := h.start(ctx, serving); err != nil {
		_ = h.Close()
		return nil, err
	}
	return h, nil
}

// start opens the store and starts the services, which run until serving ends.
func (h *Host) start(ctx, serving context.Context) error {
	if err := h.open(ctx, serving); err != nil {
		return err
	}
	if err := h.startWorkers(serving); err != nil {
		return err
	}
	if h.has(bus.Gateway) {
		return h.startGateway(serving)
	}
	h.background(func() { h.pruneSources(serving) })
	return nil
}

func newHost(ctx context.Context, config Config) (*Host, context.Context) {
	h := &Host{config: config}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	h.group, serving = errgroup.WithContext(serving)
	h.stop = stop
	h.failed = serving.Done()
	return h, serving
}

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

// has reports whether this process runs a service.
func (h *Host) has(service string) bool { return slices.Contains(h.config.Services, service) }

// onClose adds a cleanup. Close runs them in reverse order.
func (h *Host) onClose(cleanup func()) { h.cleanups = append(h.cleanups, cleanup) }

// background runs something that cannot fail, and that Close waits for.
func (h *Host) background(loop func()) {
	h.group.Go(func() error {
		loop()
		return nil
	})
}

// Tests reads every test of a verdict in this host's store.
func (h *Host) Tests(ctx context.Context, verdict *pb.Verdict) ([]*pb.TestResult, error) {
	var results pb.TestResults
	err := h.bus.GetMessage(ctx, verdict.GetTestResults(), &results)
	return results.GetTests(), err
}
