package gateway

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/greenlight/greenlight/services/gateway/internal/web"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
	"github.com/greenlight/greenlight/services/gateway/internal/web/server"
	"github.com/greenlight/greenlight/services/gateway/internal/web/session"
)

// Sizes of the connection from a gateway's page to its API.
const (
	pageBufferSize     = 256 << 10
	maxPageMessageSize = 256 << 20
)

// RunURL is a run's place on the review page at pageURL.
func RunURL(pageURL, id string) string { return pageURL + links.Run(id) }

// ServePage serves the review page at Settings.PageURL until ctx ends. With no TLS configuration it speaks plain HTTP.
// The page is a client like any other: it calls a server of its own, in memory, behind the same guard.
func (g *Gateway) ServePage(ctx context.Context, listener net.Listener, config *tls.Config) error {
	inMemory := bufconn.Listen(pageBufferSize)
	// All browsers share the one connection, so the limit for one client's streams does not fit.
	api := g.Server(grpc.MaxConcurrentStreams(0))
	go func() { _ = api.Serve(inMemory) }() // it ends only by Stop
	defer api.Stop()
	conn, err := grpc.NewClient("passthrough:///page",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return inMemory.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxPageMessageSize)),
	)
	if err != nil {
		return err
	}
	defer conn.Close()
	page := session.New(conn, g.page, web.New)
	return server.Serve(ctx, listener, page, server.Options{URL: g.page.URL, TLS: config, Log: g.guard.Log})
}

// ServePrivatePage serves the review page on a loopback listener until ctx ends, for the gateway at a data folder's socket.
func ServePrivatePage(ctx context.Context, listener net.Listener, socket grpc.ClientConnInterface) error {
	address := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	page := session.New(socket, session.Options{URL: address, Name: address.Port(), Private: true}, web.New)
	return server.Serve(ctx, listener, page, server.Options{URL: address, Log: slog.New(slog.DiscardHandler)})
}
