package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway"
)

// NATS says which server holds the runs.
type NATS struct {
	// URL may list several of a cluster, and hold a user and password. Empty embeds a server, which stores in the data folder.
	URL string
	// Options give credentials and TLS.
	Options  []nats.Option
	Replicas int
}

// open takes the data folder if it is needed, and connects to NATS.
func (h *Host) open(ctx, serving context.Context) (err error) {
	embedded := h.config.NATS.URL == ""
	if err := MakeFolder(h.config.DataDir); err != nil {
		return err
	}
	if h.has(bus.Gateway) {
		// A gateway on an external server can do without the folder, and so without its socket.
		h.folder, err = hold(h.config.DataDir)
		if err == nil {
			h.onClose(h.folder.release)
		} else if embedded || !errors.Is(err, ErrHeld) {
			return err
		}
	}
	conn, err := h.connect(serving)
	if err != nil {
		return err
	}
	h.onClose(func() {
		_ = conn.FlushTimeout(time.Second) // the last acks and naks
		conn.Close()
	})
	// An old server ignores the condition on which every append rests.
	version, _ := semver.NewVersion(conn.ConnectedServerVersion())
	if version != nil && version.Major() == 2 && version.Minor() < 15 {
		return fmt.Errorf("NATS %s is too old; Greenlight needs 2.15 or later", version)
	}
	if err := h.findStreams(ctx, conn); err != nil {
		return err
	}
	h.sources = tree.Cache{Dir: filepath.Join(h.config.DataDir, sourcesName), Bus: h.bus}
	if embedded {
		return queue.Recall(ctx, h.bus)
	}
	return nil
}

func (h *Host) connect(serving context.Context) (*nats.Conn, error) {
	service, log := h.config.Services[0], h.config.Log
	options := append([]nats.Option{
		nats.Name("greenlight " + service),
		nats.Timeout(5 * time.Second),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.PingInterval(2 * time.Second),
		nats.CustomInboxPrefix("_INBOX." + service), // so that each service can be kept from reading the others' replies
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !unreachable(err) { // readiness tells of that
				log.Warn("NATS reports an error", "error", err)
			}
		}),
	}, h.config.NATS.Options...)
	if h.config.NATS.URL == "" {
		server, err := bus.Embed(filepath.Join(h.config.DataDir, storeName))
		if err != nil {
			return nil, err
		}
		h.onClose(server.Close)
		h.group.Go(func() error { return server.Watch(serving) })
		options = append(options, nats.InProcessServer(server))
	}
	closed := make(chan struct{})
	options = append(options, nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	conn, err := nats.Connect(h.config.NATS.URL, options...)
	if unread, ok := errors.AsType[*url.Error](err); ok && unread.Op == "parse" { // its text may hold a password
		err = errors.New("that is no URL; write special characters of a password as %XX")
	}
	if err != nil {
		err = fmt.Errorf("cannot reach the NATS server given by --nats: %w", err)
		if unreachable(err) {
			err = outageError{err}
		}
		return nil, err
	}
	h.group.Go(func() error {
		select {
		case <-closed: // as when the credentials have been withdrawn
			return fmt.Errorf("NATS has closed the connection for good: %w", conn.LastError())
		case <-serving.Done():
			return nil
		}
	})
	return conn, nil
}

// unreachable tells a failure of the network from a server's refusal of a password or a certificate.
func unreachable(err error) bool {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // a TLS alert
	}
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF)
}

// findStreams gives a cluster a minute to elect its leaders, and a busy disk as long.
// A worker waits as long as it takes for a gateway to make the streams.
func (h *Host) findStreams(ctx context.Context, conn *nats.Conn) (err error) {
	deadline := time.Now().Add(time.Minute)
	for {
		if h.has(bus.Gateway) {
			h.bus, err = bus.Create(ctx, conn, h.config.NATS.Replicas)
		} else {
			h.bus, err = bus.Open(ctx, conn)
		}
		switch {
		case err == nil || errors.Is(err, bus.ErrNewerFormat) || errors.Is(err, bus.ErrHalfRestored):
			return err
		case h.config.NATS.URL == "" && (!errors.Is(err, context.DeadlineExceeded) || time.Now().After(deadline)):
			return err
		case errors.Is(conn.LastError(), nats.ErrPermissionViolation):
			return fmt.Errorf("the NATS user may not act as the %s: %w", h.config.Services[0], conn.LastError())
		case errors.Is(err, jetstream.ErrStreamNotFound):
			err = errors.New("no gateway has made the streams yet")
		case time.Now().After(deadline):
			return fmt.Errorf("%w; is JetStream enabled, with at least --nats-replicas servers?", err)
		}
		if h.config.Monitor != nil {
			h.config.Monitor.Report(outageError{err})
		}
		if err := bus.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// Restore fills an empty store from a backup, and returns how many runs that held. No service runs meanwhile.
func Restore(ctx context.Context, config Config, backup io.ReadSeeker) (runs int, err error) {
	config.Services = []string{bus.Gateway}
	h, serving := newHost(ctx, config)
	err = h.open(ctx, serving)
	if err == nil {
		runs, err = gateway.New(config.Gateway, h.bus, h.sources, config.Log).Restore(ctx, backup)
	}
	return runs, errors.Join(err, h.Close())
}
