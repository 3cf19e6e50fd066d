// Package proxy is a sandbox's only way out. It decides on each connection by
// the host's name and by the address that the name resolves to.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

// A Proxy serves one sandbox. Set its fields before use, and Close it after.
type Proxy struct {
	// Hosts are names, or *.suffix patterns, that may be reached. "*" is any.
	Hosts []string
	// Cap, unless it is empty, is the operator's bound on Hosts.
	Cap []string
	// Networks are addresses that the operator allows although they are not public.
	Networks []netip.Prefix
	// Upstream, if set, gives the proxy through which this machine reaches a URL, or nil.
	Upstream func(*url.URL) (*url.URL, error)
	// Report is told of each connection: why it was refused, or nil.
	Report func(host string, refusal error)

	// Tests replace these, so that no rule is tried on a real address.
	resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, address string) (net.Conn, error)

	once sync.Once
	// Plain requests go through transport, or through forwarder to the upstream proxy.
	transport, forwarder *http.Transport
}

type refusalError struct{ error }

func (p *Proxy) start() {
	if p.resolve == nil {
		p.resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if p.connect == nil {
		p.connect = func(ctx context.Context, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: 15 * time.Second}).DialContext(ctx, "tcp", address)
		}
	}
	p.transport = &http.Transport{DisableCompression: true, IdleConnTimeout: 30 * time.Second}
	p.transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return p.dial(ctx, address) }
	p.forwarder = &http.Transport{DisableCompression: true, IdleConnTimeout: 30 * time.Second}
	p.forwarder.Proxy = func(r *http.Request) (*url.URL, error) { return p.upstream(r.URL), nil }
}

// Close drops idle connections.
func (p *Proxy) Close() {
	p.once.Do(p.start)
	p.transport.CloseIdleConnections()
	p.forwarder.CloseIdleConnections()
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.once.Do(p.start)
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
	} else {
		p.forward(w, r)
	}
}

// forward passes on a plain request.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	relay := httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:    p.transport,
		ErrorHandler: fail,
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	if p.upstream(r.URL) != nil {
		if _, err := p.admit(r.Context(), r.URL.Hostname(), true); err != nil {
			fail(w, r, err)
			return
		}
		relay.Transport = p.forwarder
	}
	relay.ServeHTTP(w, r)
}

// tunnel serves a CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	outside, err := p.open(r.Context(), r.Host)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	_, _ = io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(outside, buffered)
		_ = outside.Close()
	}()
	_, _ = io.Copy(inside, outside)
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	status := http.StatusBadGateway
	if errors.As(err, new(refusalError)) {
		status = http.StatusForbidden
	}
	http.Error(w, "greenlight: "+err.Error(), status)
}

// dial connects to the very address that it checked, so a second lookup cannot change the answer.
func (p *Proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addresses, err := p.admit(ctx, host, false)
	for _, ip := range addresses {
		var conn net.Conn
		conn, err = p.connect(ctx, net.JoinHostPort(ip.String(), port))
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}
