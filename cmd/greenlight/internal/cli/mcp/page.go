package mcp

import (
	"context"
	"sync"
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
	if err := c.servePage(); err != nil {
		c.app.Stderr.Warn("Cannot serve the review page: " + err.Error())
		return ""
	}
	c.page.served = true
	return c.client.RunLink(ctx, id)
}

// servePage returns once the gateway knows of the page, which then lasts as long as the server.
func (c *call) servePage() error {
	known := make(chan struct{})
	closeKnown := sync.OnceFunc(func() { close(known) })
	announced := func(string) error {
		closeKnown()
		return nil
	}
	ended := make(chan error, 1)
	go func() { ended <- c.client.ServePage(c.serving, announced) }()
	select {
	case <-known:
		return nil
	case err := <-ended:
		return err
	}
}
