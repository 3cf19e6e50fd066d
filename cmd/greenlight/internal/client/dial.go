package client

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"regexp"
	"strings"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/retry"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A Server says how to reach a gateway over the network.
type Server struct {
	// Address is HOST:PORT, or https://HOST for TLS.
	Address string
	TLS     option.TLS
	// Token is called for each request, as an OIDC token's file is renewed while a run is followed.
	Token func() (string, error)
	// LocalTokenFile holds the token that `serve` made on this machine. It is sent to no other.
	LocalTokenFile string
}

// Dial reaches a server, and checks that it answers.
func Dial(ctx context.Context, server Server) (*Client, error) {
	address := strings.TrimSuffix(server.Address, "/")
	address = strings.TrimPrefix(address, "http://")
	target, secure := strings.CutPrefix(address, "https://")

	transport := insecure.NewCredentials()
	if secure || server.TLS != (option.TLS{}) {
		config, err := server.TLS.Config()
		if err != nil {
			return nil, err
		}
		transport = credentials.NewTLS(config)
	}
	bearer := func() (string, error) { return server.bearer(target) }
	if _, err := bearer(); err != nil {
		return nil, err
	}

	c, err := open(target, grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(header{"authorization", bearer}))
	if err != nil {
		return nil, err
	}
	if err := c.probe(ctx, server.Address); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// bearer is the value of the authorization header for a request to target.
func (s Server) bearer(target string) (string, error) {
	token, err := s.Token()
	if err != nil {
		return "", err
	}
	name, _, _ := net.SplitHostPort(target)
	isLoopback := name == "localhost" || net.ParseIP(name).IsLoopback()
	if token == "" && isLoopback {
		token, _ = option.ReadToken(s.LocalTokenFile) // without one, the gateway says what is needed
	}
	return "Bearer " + token, nil
}

func open(target string, options ...grpc.DialOption) (*Client, error) {
	conn, err := grpc.NewClient(target, append(options, commonDialOptions()...)...)
	if err != nil {
		return nil, err
	}
	return &Client{RunServiceClient: pb.NewRunServiceClient(conn), AdminServiceClient: pb.NewAdminServiceClient(conn), conn: conn}, nil
}

// commonDialOptions apply to every gateway, local or remote.
func commonDialOptions() []grpc.DialOption {
	const maxMessageSize = 256 << 20
	reconnect := backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: 2 * time.Second}
	retries := retry.UnaryClientInterceptor(
		retry.WithRetriable(IsTransient),
		retry.WithMax(9),
		retry.WithBackoff(retry.BackoffExponential(50*time.Millisecond)),
	)
	return []grpc.DialOption{
		grpc.WithPerRPCCredentials(header{"greenlight-user", func() (string, error) { return UserName(), nil }}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageSize)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: time.Minute, Backoff: reconnect}),
		grpc.WithUnaryInterceptor(retries),
	}
}

// probe checks that a gateway answers at --server, so that a wrong address fails at once and with advice.
func (c *Client) probe(ctx context.Context, address string) error {
	ctx, stop := context.WithTimeout(ctx, 10*time.Second)
	defer stop()
	_, err := grpc_health_v1.NewHealthClient(c.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{}, retry.Disable())
	if err != nil {
		failure, _, _ := strings.Cut(Message(err), "\n") // the rest would be a web server's whole page
		return fmt.Errorf("no gateway answers at %s; %s (%s)", address, connectionAdvice(failure), failure)
	}
	return nil
}

func connectionAdvice(failure string) string {
	has := func(text string) bool { return strings.Contains(failure, text) }
	switch {
	case has("x509:"):
		return "its certificate is not trusted for that name, so check --tls-ca"
	case has("does not look like a TLS handshake"):
		return "it speaks no TLS, so leave out https:// and the --tls- flags"
	case has(`unexpected content-type "text/html`):
		return "a web page is there, perhaps the review page, so give the port of the API"
	case has("looked like an HTTP/1.1 header"): // a proxy that wants TLS answers so too
		return "a web server is there, perhaps the review page, so give the port of the API, or try https://"
	case has("tls:") || has("server preface") || has("broken pipe") || has("connection reset"):
		return "it may need https://, or a certificate of yours in --tls-cert and --tls-key"
	}
	return "check --server, or start one with `greenlight serve`"
}

// A header goes with every call.
type header struct {
	name  string
	value func() (string, error)
}

func (h header) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	value, err := h.value()
	return map[string]string{h.name: value}, err
}

func (header) RequireTransportSecurity() bool { return false }

var notInUserName = regexp.MustCompile(`[^\w.+@-]`)

// UserName is recorded with the operator's decisions. A header holds only ASCII.
func UserName() string {
	name := os.Getenv("GREENLIGHT_USER")
	current, err := user.Current()
	if name == "" && err == nil {
		name = current.Username
	}
	return notInUserName.ReplaceAllString(name, "_")
}
