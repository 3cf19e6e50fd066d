package testbed

import (
	"context"
	"net"
	"net/http"
	"testing"

	"google.golang.org/grpc/test/bufconn"
)

// ServeInMemory serves HTTP until the test ends, and returns a transport that takes every request there, whatever its host.
// It is for tests under synctest, whose clock stands still while a goroutine waits on a real socket.
func ServeInMemory(tb testing.TB, handler http.Handler) http.RoundTripper {
	const bufferSize = 1 << 20
	listener := bufconn.Listen(bufferSize)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	}
	tb.Cleanup(func() {
		transport.CloseIdleConnections()
		_ = server.Close()
	})
	return transport
}
