package host

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/greenlight/greenlight/services/gateway"
)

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
