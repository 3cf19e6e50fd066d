package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/retry"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// dial connects to a data folder's gateway, or with nil to --server.
func (a *app) dial(ctx context.Context, l *local) (*client, error) {
	target := "passthrough:///greenlight"
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(l.dial)}
	var err error
	if l == nil {
		target, options, err = a.remote()
		if err != nil {
			return nil, err
		}
	}

	c := &client{local: l}
	c.conn, err = grpc.NewClient(target, append(options, commonDialOptions()...)...)
	if err != nil {
		c.close()
		return nil, err
	}
	c.RunServiceClient = pb.NewRunServiceClient(c.conn)
	c.AdminServiceClient = pb.NewAdminServiceClient(c.conn)

	if l == nil {
		err = a.probeServer(ctx, c)
	} else {
		err = a.greet(ctx, c)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// commonDialOptions apply to every gateway, local or remote.
func commonDialOptions() []grpc.DialOption {
	const maxMessageSize = 256 << 20
	reconnect := backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: 2 * time.Second}
	retries := retry.UnaryClientInterceptor(
		retry.WithRetriable(isTransient),
		retry.WithMax(9),
		retry.WithBackoff(retry.BackoffExponential(50*time.Millisecond)),
	)
	return []grpc.DialOption{
		grpc.WithPerRPCCredentials(header{"greenlight-user", func() (string, error) { return userName(), nil }}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageSize)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: time.Minute, Backoff: reconnect}),
		grpc.WithUnaryInterceptor(retries),
	}
}

// probeServer checks that a gateway answers at --server, so that a wrong address fails at once and with advice.
func (a *app) probeServer(ctx context.Context, c *client) error {
	ctx, stop := context.WithTimeout(ctx, 10*time.Second)
	defer stop()
	_, err := grpc_health_v1.NewHealthClient(c.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{}, retry.Disable())
	if err != nil {
		failure := status.Convert(err).Message()
		return fmt.Errorf("no gateway answers at %s; %s (%s)", a.server, connectionAdvice(failure), failure)
	}
	return nil
}

// isTransient reports whether the gateway is away, or has said to try again.
func isTransient(err error) bool {
	return status.Code(err) == codes.Unavailable || slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		_, isRetry := detail.(*errdetails.RetryInfo)
		return isRetry
	})
}

// remote says how to dial --server.
func (a *app) remote() (target string, options []grpc.DialOption, err error) {
	transport := insecure.NewCredentials()
	address := strings.TrimSuffix(a.server, "/")
	address = strings.TrimPrefix(address, "http://")
	target, secure := strings.CutPrefix(address, "https://")
	if secure || a.tls != (option.TLS{}) {
		config, err := a.tls.Config()
		if err != nil {
			return "", nil, err
		}
		transport = credentials.NewTLS(config)
	}
	// Read for each call, as an OIDC token's file is renewed while a run is followed.
	bearer := func() (string, error) {
		token, err := a.token()
		// The token that `serve` made here is for this machine alone, and is sent nowhere else.
		name, _, _ := net.SplitHostPort(target)
		isLoopback := name == "localhost" || net.ParseIP(name).IsLoopback()
		if token == "" && err == nil && isLoopback {
			dir, _ := a.folder()
			token, _ = option.ReadToken(filepath.Join(dir, tokenName))
		}
		return "Bearer " + token, err
	}
	_, err = bearer()
	options = []grpc.DialOption{grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(header{"authorization", bearer})}
	return target, options, err
}

func connectionAdvice(failure string) string {
	has := func(text string) bool { return strings.Contains(failure, text) }
	switch {
	case has("x509:"):
		return "its certificate is not trusted for that name, so check --tls-ca"
	case has("does not look like a TLS handshake"):
		return "it speaks no TLS, so leave out https:// and the --tls- flags"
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

// userName is recorded with the operator's decisions. A header holds only ASCII.
func userName() string {
	name := os.Getenv("GREENLIGHT_USER")
	current, err := user.Current()
	if name == "" && err == nil {
		name = current.Username
	}
	return regexp.MustCompile(`[^\w.+@-]`).ReplaceAllString(name, "_")
}
