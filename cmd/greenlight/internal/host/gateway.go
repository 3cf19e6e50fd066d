package host

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/greenlight/greenlight/services/gateway"
)

// startGateway starts the gateway, and opens each of its ports.
func (h *Host) startGateway(ctx context.Context) error {
	card := h.config.Describe()
	settings := h.config.Gateway
	settings.Lasting = card.Lasting
	page, err := h.listenForPage(ctx, &settings)
	if err != nil {
		return err
	}
	h.gateway = gateway.New(settings, h.bus, h.sources, h.config.Log)
	h.background(func() { h.gateway.Serve(ctx) })
	if page != nil {
		h.group.Go(func() error { return h.gateway.ServePage(ctx, page, h.config.TLS) })
	}
	if err := h.serveForgeWebhook(ctx); err != nil {
		return err
	}
	if err := h.serveTCP(ctx); err != nil {
		return err
	}
	if h.folder == nil {
		return nil
	}
	socket, err := h.folder.listen(ctx, card)
	if err != nil {
		return err
	}
	h.serveAPI(ctx, socket)
	return nil
}

// serveTCP opens the API's port, if there is to be one.
func (h *Host) serveTCP(ctx context.Context) error {
	if h.config.Listen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another --listen", err)
	}
	h.Address, _ = listener.Addr().(*net.TCPAddr)
	var options []grpc.ServerOption
	if h.config.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(h.config.TLS)))
	}
	h.serveAPI(ctx, listener, options...)
	return nil
}

// serveAPI answers calls on a listener until ctx ends.
func (h *Host) serveAPI(ctx context.Context, listener net.Listener, options ...grpc.ServerOption) {
	server := h.gateway.Server(options...)
	h.background(func() {
		<-ctx.Done()
		server.Stop()
	})
	h.group.Go(func() error {
		err := server.Serve(listener)
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
}

// listenForPage opens the review page's port, if there is to be one. Unless the settings have the page's URL, it fills that in.
func (h *Host) listenForPage(ctx context.Context, settings *gateway.Settings) (net.Listener, error) {
	if h.config.HTTP == "" {
		return nil, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.config.HTTP)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --http, such as 127.0.0.1:7480", err)
	}
	h.onClose(func() { _ = listener.Close() })
	h.PageAddress, _ = listener.Addr().(*net.TCPAddr)
	if settings.PageURL == nil {
		settings.PageURL = h.defaultPageURL()
	}
	h.PageURL = settings.PageURL
	return listener, nil
}

// defaultPageURL has the name that the operator gave to listen on. If that is every address, only loopback is known to be one.
func (h *Host) defaultPageURL() *url.URL {
	name, _, _ := net.SplitHostPort(h.config.HTTP)
	if h.PageAddress.IP.IsUnspecified() {
		name = "127.0.0.1"
	}
	address := &url.URL{Scheme: "http", Host: net.JoinHostPort(name, strconv.Itoa(h.PageAddress.Port))}
	if h.config.TLS != nil {
		address.Scheme = "https"
	}
	return address
}

// serveForgeWebhook opens the port for forges' webhooks, if there is to be one.
func (h *Host) serveForgeWebhook(ctx context.Context) error {
	if h.config.ForgeListen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", h.config.ForgeListen)
	if err != nil {
		return fmt.Errorf("%w; choose another --forge-listen", err)
	}
	h.config.Log.Info("forges' webhooks are taken", "listen", listener.Addr().String())
	h.group.Go(func() error { return h.gateway.ServeForgeWebhook(ctx, listener, h.config.ForgeSecret, h.config.TLS) })
	return nil
}
