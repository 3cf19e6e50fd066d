package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const maxBodyBytes = 4 << 20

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

// protect refuses unknown hosts, posts from other origins and large bodies, and tells browsers what the page never does.
func protect(page http.Handler, public *url.URL) http.Handler {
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
