package testbed

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/bus"
)

// ClusteredBus starts three NATS servers that last as long as the test, and keeps each stream on all of them.
func ClusteredBus(tb testing.TB) *bus.Bus {
	tb.Helper()
	Slow(tb, "it awaits elections")
	// Each server needs a route at its start. The first one's leads to a port of the test's own, on which nothing is said.
	placeholder, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = placeholder.Close() })
	first := startClustered(tb, 1, placeholder.Addr())
	startClustered(tb, 2, first.ClusterAddr())
	startClustered(tb, 3, first.ClusterAddr())

	conn, err := nats.Connect(first.ClientURL())
	require.NoError(tb, err)
	tb.Cleanup(conn.Close)
	var b *bus.Bus
	require.Eventually(tb, func() bool { // no event tells of the elections
		ctx, stop := context.WithTimeout(tb.Context(), time.Second)
		defer stop()
		b, err = bus.Create(ctx, conn, 3)
		return err == nil && b.Check(ctx) == nil
	}, 3*time.Minute, 50*time.Millisecond)
	return b
}

func startClustered(tb testing.TB, n int, route net.Addr) *server.Server {
	s, err := server.NewServer(&server.Options{
		ServerName: fmt.Sprint("nats", n), Host: "127.0.0.1", Port: -1, NoSigs: true,
		JetStream: true, StoreDir: tb.TempDir(),
		Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: -1},
		Routes:  []*url.URL{{Scheme: "nats", Host: route.String()}},
	})
	require.NoError(tb, err)
	s.Start()
	tb.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	require.True(tb, s.ReadyForConnections(time.Minute))
	return s
}
