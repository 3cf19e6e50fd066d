// Package proxy is a sandbox's only way out. It decides on each connection by
// the host's name and by the address that the name resolves to.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Proxy serves one sandbox. Set its fields before use, and Close it after.
type Proxy struct {
	// Hosts are names, or *.suffix patterns, that may be reached. "*" is any.
	Hosts []string
	// Networks are addresses that the operator allows although they are not public.
	Networks []netip.Prefix
	// Report hears once of each host: why it was refused, or nil.
	Report func(host string, refusal error)

	// Tests replace these, so that no rule is tried on a real address.
	resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, address string) (net.Conn, error)

	once      sync.Once
	transport *http.Transport
	mu        sync.Mutex
	seen      map[string]bool
}

type refusalError struct{ error }

// maxReported keeps a sandbox from filling the journal with host names.
const maxReported = 50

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
	p.transport = &http.Transport{DialContext: p.dial, DisableCompression: true, IdleConnTimeout: 30 * time.Second}
	p.seen = map[string]bool{}
}

// Close drops idle connections.
func (p *Proxy) Close() {
	p.once.Do(p.start)
	p.transport.CloseIdleConnections()
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.once.Do(p.start)
	if r.Method != http.MethodConnect {
		forward := httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport: p.transport, ErrorHandler: fail, ErrorLog: log.New(io.Discard, "", 0),
		}
		forward.ServeHTTP(w, r)
		return
	}
	outside, err := p.dial(r.Context(), "tcp", r.Host)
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
func (p *Proxy) dial(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	addresses, err := p.decide(ctx, host)
	p.report(host, err)
	for _, ip := range addresses {
		var conn net.Conn
		if conn, err = p.connect(ctx, net.JoinHostPort(ip.String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// decide returns the addresses at which a host may be reached, or why there are none.
func (p *Proxy) decide(ctx context.Context, host string) ([]netip.Addr, error) {
	// Before any lookup, since a lookup alone can carry data out.
	if !slices.ContainsFunc(p.Hosts, func(pattern string) bool {
		suffix, wild := strings.CutPrefix(strings.TrimSuffix(strings.ToLower(pattern), "."), "*")
		return host == suffix || wild && strings.HasSuffix(host, suffix)
	}) {
		return nil, refusalError{fmt.Errorf("%.255s is not allowed; --allow-host %.255[1]s allows it", host)}
	}
	found, err := p.resolve(ctx, host)
	if err != nil || len(found) == 0 {
		return nil, fmt.Errorf("the host %.255s was not found", host)
	}
	var allowed []netip.Addr
	for _, ip := range found {
		if ip = ip.Unmap().WithZone(""); public(ip) || contains(p.Networks, ip) {
			allowed = append(allowed, ip)
		}
	}
	if len(allowed) == 0 {
		return nil, refusalError{fmt.Errorf("%.255s is at %s, which is not a public address; the operator's --allow-network allows it", host, found[0].Unmap())}
	}
	return allowed, nil
}

func (p *Proxy) report(host string, refusal error) {
	p.mu.Lock()
	first := !p.seen[host] && len(p.seen) < maxReported
	if first {
		p.seen[host] = true
	}
	p.mu.Unlock()
	if first && p.Report != nil {
		p.Report(host, refusal)
	}
}

// special are ranges that netip takes for global, but that are reserved or lead to private networks.
var special = prefixes("0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15",
	"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "::/3", "2001::/32", "2001:db8::/32", "2002::/16", "fec0::/10")

func public(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !contains(special, ip)
}

func contains(networks []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(ip) })
}

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}
