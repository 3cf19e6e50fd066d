package kubernetes

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"
)

// serveCanary listens where no sandbox should reach, unless it does already. The caller holds c.mu.
//
// Another process may have the port, as an executor does beside `doctor`, and its canary does as well. But that process
// may end, and a canary that nobody serves would pass every pod. So this is tried again at each use of the cluster.
func (c *Cluster) serveCanary(ctx context.Context) error {
	if c.Canary == "" || c.canary != nil {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Canary)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil
	}
	if err != nil {
		return err
	}
	c.canary = listener
	go hangUp(listener)
	return nil
}

// hangUp gives each caller a connection, and nothing more.
func hangUp(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
		default:
			_ = conn.Close()
		}
	}
}

// Close ends the canary.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.canary != nil {
		_ = c.canary.Close()
	}
}
