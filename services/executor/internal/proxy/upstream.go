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
	if through.User != nil {
		password, _ := through.User.Password()
		login := through.User.Username() + ":" + password
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login)))
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if err := requestTunnel(conn, request); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}

// requestTunnel sends a CONNECT to the upstream proxy, and reads its answer.
func requestTunnel(conn net.Conn, request *http.Request) error {
	if err := request.Write(conn); err != nil {
		return err
	}
	// A byte at a time, so that nothing of the tunnel is read with the header.
	header := bufio.NewReader(iotest.OneByteReader(conn))
	response, err := http.ReadResponse(header, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the upstream proxy answered %s", response.Status)
	}
	return nil
}
