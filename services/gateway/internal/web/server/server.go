// Package server is the HTTP server of the review page: what every request must pass, and what every reply carries.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"
)

// Limits on a browser's connection. None bounds a whole reply, as an event stream has no end.
const (
	headerTimeout  = 10 * time.Second
	readTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Options say how a page is served.
type Options struct {
	// URL is the page as browsers reach it: a scheme and a host.
	URL *url.URL
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	Log *slog.Logger
}

// Serve serves a page until ctx ends, and then ends its open requests.
func Serve(ctx context.Context, listener net.Listener, page http.Handler, options Options) error {
	return ServeHandler(ctx, listener, protect(page, options.URL), options.TLS, options.Log)
}

// ServeHandler is Serve with only the limits on a connection, for callers that are no browsers.
func ServeHandler(ctx context.Context, listener net.Listener, handler http.Handler, config *tls.Config, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         config.Clone(),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	var err error
	if config != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
