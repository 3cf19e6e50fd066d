package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/greenlight/greenlight/internal/telemetry"
)

// A Monitor says whether the process can do its work: in one log line for each reason, and over HTTP.
type Monitor struct {
	Log *slog.Logger

	mu sync.Mutex
	// trouble is empty while the process is ready, and before the first report.
	trouble string
	ready   bool
	// told are the causes that have been logged since it was last ready.
	told []string
}

// An outageError is a server that does not answer. From try to try the network words that in many ways, as a refusal, a reset
// or an EOF, so only what precedes the first ": " or "; " tells one outage from another.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

func cause(trouble error) string {
	text := trouble.Error()
	if errors.As(trouble, new(outageError)) {
		text, _, _ = strings.Cut(text, ": ")
		text, _, _ = strings.Cut(text, "; ")
	}
	return text
}

// maxEarlierCauses bounds how many causes a monitor remembers besides the newest.
const maxEarlierCauses = 20

// Report takes what stands in the way now, or nil.
func (m *Monitor) Report(trouble error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case trouble == nil && !m.ready:
		m.Log.Info("ready")
		m.trouble = ""
		m.ready = true
		m.told = nil
		telemetry.Ready.Set(1)
	case trouble != nil:
		m.trouble = trouble.Error()
		m.ready = false
		if !slices.Contains(m.told, cause(trouble)) {
			m.told = append(m.told[max(0, len(m.told)-maxEarlierCauses):], cause(trouble))
			m.Log.Error("not ready", "reason", m.trouble)
		}
		telemetry.Ready.Set(0)
	}
}

// Listen serves /metrics, /readyz and /livez until stop is called.
func (m *Monitor) Listen(ctx context.Context, address string) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --monitor", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.DefaultGatherer, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.ready {
			http.Error(w, cmp.Or(m.trouble, "starting"), http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	m.Log.Info("monitor listens", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

// Watch keeps the monitor told of NATS and the engine, until ctx ends or a service stops.
func (h *Host) Watch(ctx context.Context) {
	for {
		checking, stop := context.WithTimeout(ctx, 10*time.Second)
		trouble := h.bus.Check(checking)
		if h.gateway != nil {
			h.gateway.SetHealth(trouble == nil)
		}
		if h.engine != nil {
			down := h.engine.Check(checking)
			h.engineDown.Store(down != nil)
			trouble = cmp.Or(trouble, down)
		}
		stop()
		if ctx.Err() != nil {
			return
		}
		if trouble != nil {
			trouble = outageError{trouble}
		}
		h.config.Monitor.Report(trouble)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		case <-h.failed:
			return
		}
	}
}
