package mcp

import (
	"context"
	"net"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/greenlight/greenlight/services/gateway"
)

// A page is the review page that this process serves where nothing else does.
type page struct {
	mu     sync.Mutex
	served bool
}

// link is a run's place on the review page. It must never be one that signs in: the caller could then approve.
// It is empty for a server that has no page.
func (c *call) link(ctx context.Context, id string) string {
	c.page.mu.Lock()
	defer c.page.mu.Unlock()
	link := c.client.RunLink(ctx, id)
	if link != "" || c.app.Server != "" || c.page.served {
		return link
	}
	if err := c.servePage(ctx); err != nil {
		c.app.Stderr.Warn("Cannot serve the review page: " + err.Error())
		return ""
	}
	c.page.served = true
	return c.client.RunLink(ctx, id)
}

// servePage returns once the gateway knows of the page, which then lasts as long as the server.
func (c *call) servePage(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	known := make(chan struct{})
	accepted := sync.OnceValue(func() error {
		close(known)
		return nil
	})
	group, serving := errgroup.WithContext(c.serving)
	group.Go(func() error { return gateway.ServePrivatePage(serving, listener, c.client.Conn()) })
	group.Go(func() error { return c.client.OfferPage(serving, "http://"+listener.Addr().String(), accepted) })
	select {
	case <-known:
		return nil
	case <-serving.Done():
		return context.Cause(serving)
	}
}
