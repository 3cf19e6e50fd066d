package proxy

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// try asks for a host that resolves as given, and returns the address that would be dialled. Nothing is.
func try(t *testing.T, p *Proxy, host string, resolved ...string) (dialled string, err error) {
	p.resolve = func(context.Context, string) (found []netip.Addr, _ error) {
		require.NotEmpty(t, resolved, "a lookup alone can carry data out")
		for _, text := range resolved {
			found = append(found, netip.MustParseAddr(text))
		}
		return found, nil
	}
	p.connect = func(_ context.Context, address string) (net.Conn, error) {
		dialled = address
		return nil, nil
	}
	p.once.Do(p.start)
	_, err = p.open(t.Context(), net.JoinHostPort(host, "443"))
	return dialled, err
}

func TestAddressesThatAreNotPublicAreRefused(t *testing.T) {
	for _, address := range []string{
		"127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.100.100.200", "168.63.129.16", "224.0.0.1",
		"::1", "::", "fe80::1%eth0", "fd00:ec2::254", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::",
	} {
		dialled, err := try(t, &Proxy{Hosts: []string{"*"}}, "example.test", address)
		require.ErrorContains(t, err, "--allow-network", address)
		require.Empty(t, dialled)
	}
}

func TestTheAddressThatWasCheckedIsDialled(t *testing.T) {
	dialled, err := try(t, &Proxy{Hosts: []string{"*"}}, "example.test", "10.0.0.1", "93.184.216.34")
	require.NoError(t, err)
	require.Equal(t, "93.184.216.34:443", dialled)

	dialled, err = try(t, &Proxy{Hosts: []string{"*"}, Networks: prefixes("10.0.0.0/24")}, "mirror.test", "10.0.0.1")
	require.NoError(t, err)
	require.Equal(t, "10.0.0.1:443", dialled)
}

func TestHostsAreAllowedByName(t *testing.T) {
	hosts := []string{"one.test", "*.two.test"}
	for _, host := range []string{"one.test", "ONE.test.", "a.two.test", "a.b.two.test"} {
		_, err := try(t, &Proxy{Hosts: hosts}, host, "93.184.216.34")
		require.NoError(t, err, host)
	}
	for _, host := range []string{"a.one.test", "two.test", "nottwo.test", "one.test.other.test", "::ffff:93.184.216.34%.two.test"} {
		var reported string
		_, err := try(t, &Proxy{Hosts: hosts, Report: func(_ string, refusal error) { reported = refusal.Error() }}, host)
		require.Error(t, err)
		require.Contains(t, reported, "--allow-host "+host)
	}
}

func TestAnUpstreamProxyCarriesWhatTheRulesAllow(t *testing.T) {
	var asked []string
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization"))
		_, _ = io.WriteString(w, "from upstream")
	}))
	defer upstream.Close()
	p := &Proxy{Hosts: []string{"*"}, Upstream: func(*url.URL) (*url.URL, error) {
		return url.Parse(strings.Replace(upstream.URL, "://",
			"://a:b@", 1))
	}}
	p.resolve = func(_ context.Context, host string) ([]netip.Addr, error) {
		return map[string][]netip.Addr{"mixed.test": {netip.MustParseAddr("93.184.216.34"), netip.MustParseAddr("10.0.0.1")}}[host], nil
	}
	defer p.Close()
	for host, status := range map[string]int{
		"known-upstream.test": http.StatusOK, "mixed.test": http.StatusForbidden, "0x7f.1": http.StatusBadGateway,
	} {
		response := httptest.NewRecorder()
		p.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+host+"/", nil))
		require.Equal(t, status, response.Code, host)
		conn, err := p.open(t.Context(), host+":443")
		if require.Equal(t, status == http.StatusOK, err == nil, err); err == nil {
			require.NoError(t, conn.Close())
		}
	}
	require.Equal(t, []string{"GET known-upstream.test Basic YTpi", "CONNECT known-upstream.test:443 Basic YTpi"}, asked)
}
