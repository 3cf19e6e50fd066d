// Package server is the HTTP server of the review page: what every request must pass, and what every reply carries.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// Limits on a browser's connection. None bounds a whole reply, as an event stream has no end.
const (
	headerTimeout  = 10 * time.Second
	readTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	maxBodyBytes   = 4 << 20
)

var replyHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	// With no-referrer, a browser would not say that a form of this page is the origin of its post.
	"Referrer-Policy": "same-origin",
	"Cache-Control":   "no-store",
}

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
	return ServeHandler(ctx, listener, Protect(page, options.URL), options.TLS, options.Log)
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

// Protect refuses unknown hosts, posts from other origins and large bodies, and tells browsers what the page never does.
func Protect(page http.Handler, public *url.URL) http.Handler {
	origins := http.NewCrossOriginProtection()
	_ = origins.AddTrustedOrigin(public.String()) // for a proxy that changes the Host header; it fails only for a URL with a path
	origins.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "That request came from another site, so nothing was done. Use the page itself.", http.StatusForbidden)
	}))
	page = origins.Handler(http.MaxBytesHandler(page, maxBodyBytes))

	return http.HandlerFunc(func(plain http.ResponseWriter, r *http.Request) {
		w := newTimedWriter(plain)
		defer w.arm() // for what the server sends after the handler
		for name, value := range replyHeaders {
			w.Header().Set(name, value)
		}
		switch {
		case !isKnownHost(r, public):
			const text = "This server does not go by that name. Its operator can give the page's address with --public-url."
			http.Error(w, text, http.StatusMisdirectedRequest)
		case r.ContentLength > maxBodyBytes:
			http.Error(w, "That request is over 4 MiB, so nothing was done.", http.StatusRequestEntityTooLarge)
		default:
			page.ServeHTTP(w, r)
		}
	})
}

// isKnownHost keeps out a site whose own name has been pointed at this server. Ports do not count, as tunnels change them.
func isKnownHost(r *http.Request, public *url.URL) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if strings.EqualFold(name, public.Hostname()) || strings.EqualFold(name, "localhost") {
		return true
	}
	asked, err := netip.ParseAddr(name)
	if err != nil {
		return false
	}
	own, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return asked.IsLoopback() || isTCP && own.AddrPort().Addr().Unmap() == asked
}
