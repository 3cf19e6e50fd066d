package host

import (
	"context"
	"fmt"
	"net"
)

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
