package proxy

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/greenlight/greenlight/internal/runs"
)

// CheckName says why a host may not be reached, by its name alone.
func (p *Proxy) CheckName(host string) error {
	if err := runs.CheckHosts(p.Cap, host); err != nil {
		return refusalError{err}
	}
	if !runs.Covers(p.Hosts, host) {
		return refusalError{fmt.Errorf("%.255s is not allowed; --allow-host %.255[1]s allows it, or a plan that asks for it", host)}
	}
	return nil
}

// admit returns the addresses at which a host may be reached, or why it may not be.
// An upstream proxy picks the address itself, so all must be allowed; and it
// may know a name that this machine cannot resolve.
func (p *Proxy) admit(ctx context.Context, host string, upstream bool) (allowed []netip.Addr, err error) {
	host = runs.CanonicalHost(host)
	if p.Report != nil {
		defer func() { p.Report(host, err) }()
	}
	// Before any lookup, since a lookup alone can carry data out.
	if err := p.CheckName(host); err != nil {
		return nil, err
	}
	found, _ := p.resolve(ctx, host)
	if len(found) == 0 && (!upstream || !domainName.MatchString(host)) {
		return nil, fmt.Errorf("the host %.255s was not found", host)
	}
	for _, ip := range found {
		ip = ip.Unmap().WithZone("")
		if public(ip) || contains(p.Networks, ip) {
			allowed = append(allowed, ip)
		} else {
			err = refusalError{fmt.Errorf("%.255s is at %s, which is not a public address; the operator's --allow-network allows it",
				host, ip)}
		}
	}
	if err != nil && (upstream || len(allowed) == 0) {
		return nil, err
	}
	return allowed, nil
}

// domainName leaves out bare names, and odd spellings of an address such as 0x7f.1.
var domainName = regexp.MustCompile(`^[a-z0-9_.-]+\.[a-z][a-z0-9-]*$`)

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
