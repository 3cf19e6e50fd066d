package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"testing/iotest"
	"time"
)

func (p *Proxy) upstream(target *url.URL) *url.URL {
	if p.Upstream == nil {
		return nil
	}
	through, _ := p.Upstream(target)
	return through
}

// open makes the connection that a CONNECT asks for.
func (p *Proxy) open(ctx context.Context, address string) (net.Conn, error) {
	target := &url.URL{Scheme: "https", Host: address}
	through := p.upstream(target)
	if through == nil {
		return p.dial(ctx, address)
	}
	if _, err := p.admit(ctx, target.Hostname(), true); err != nil {
		return nil, err
	}
	conn, err := p.connect(ctx, net.JoinHostPort(through.Hostname(), cmp.Or(through.Port(), through.Scheme)))
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy does not answer: %w", err)
	}
	if through.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: through.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := through.User.Password(); through.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(through.User.Username()+":"+password)))
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	var response *http.Response
	if err = request.Write(conn); err == nil {
		// A byte at a time, so that nothing of the tunnel is read with the header.
		response, err = http.ReadResponse(bufio.NewReader(iotest.OneByteReader(conn)), request) //nolint:bodyclose // the body is the tunnel
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the upstream proxy answered %s", response.Status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}
