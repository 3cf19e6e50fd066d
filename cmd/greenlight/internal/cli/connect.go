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
	"github.com/spf13/cobra"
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

// A client is a connection to a gateway: a remote one, that of the process
// that holds the data folder, or this process's own.
type client struct {
	pb.RunServiceClient
	pb.AdminServiceClient
	conn *grpc.ClientConn
	// local is nil with --server.
	local *local
	// found is what find last read.
	found *pb.GetRunResponse
}

// sinceFound follows a run from the state that find read. Its history can be long, and is left unread.
func (c *client) sinceFound(detach bool) following {
	return following{detach: detach, before: c.found.GetRun(), after: c.found.GetWatchAfter()}
}

// connect reaches a gateway. If this process has to host it, work says whether to run the workers too.
func (a *app) connect(ctx context.Context, work bool) (*client, error) {
	if a.server != "" {
		return a.dial(ctx, nil)
	}
	l, err := a.joinOrHost(ctx, work)
	if err != nil {
		return nil, err
	}
	return a.dial(ctx, l)
}

// dial connects to a data folder's gateway, or with nil to --server.
func (a *app) dial(ctx context.Context, l *local) (c *client, err error) {
	c = &client{local: l}
	target, options := "passthrough:///greenlight", []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(l.dial)}
	if l == nil {
		if target, options, err = a.remote(); err != nil {
			return nil, err
		}
	}
	c.conn, err = grpc.NewClient(target, append(options,
		grpc.WithPerRPCCredentials(header{"greenlight-user", func() (string, error) { return userName(), nil }}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(256<<20)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: time.Minute, Backoff: backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: 2 * time.Second}}),
		grpc.WithUnaryInterceptor(retry.UnaryClientInterceptor(retry.WithRetriable(mayPass), retry.WithMax(9), retry.WithBackoff(retry.BackoffExponential(50*time.Millisecond)))),
	)...)
	if c.RunServiceClient, c.AdminServiceClient = pb.NewRunServiceClient(c.conn), pb.NewAdminServiceClient(c.conn); err == nil && l == nil {
		probe, stop := context.WithTimeout(ctx, 10*time.Second)
		defer stop()
		if _, err = grpc_health_v1.NewHealthClient(c.conn).Check(probe, &grpc_health_v1.HealthCheckRequest{}, retry.Disable()); err != nil {
			err = fmt.Errorf("no gateway answers at %s; %s (%s)", a.server, connectionAdvice(status.Convert(err).Message()), status.Convert(err).Message())
		}
	}
	if err == nil && c.local != nil {
		err = a.greet(ctx, c)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// mayPass reports whether the gateway is away, or has said to try again.
func mayPass(err error) bool {
	return status.Code(err) == codes.Unavailable || slices.ContainsFunc(status.Convert(err).Details(), func(detail any) bool {
		_, isRetry := detail.(*errdetails.RetryInfo)
		return isRetry
	})
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	if c.local != nil {
		c.local.close()
	}
}

// remote says how to dial --server.
func (a *app) remote() (target string, options []grpc.DialOption, err error) {
	transport := insecure.NewCredentials()
	target, secure := strings.CutPrefix(strings.TrimPrefix(strings.TrimSuffix(a.server, "/"), "http://"), "https://")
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
		if name, _, _ := net.SplitHostPort(target); token == "" && err == nil && (name == "localhost" || net.ParseIP(name).IsLoopback()) {
			dir, _ := a.folder()
			token, _ = option.ReadToken(filepath.Join(dir, tokenName))
		}
		return "Bearer " + token, err
	}
	_, err = bearer()
	return target, []grpc.DialOption{grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(header{"authorization", bearer})}, err
}

func connectionAdvice(failure string) string {
	switch has := func(text string) bool { return strings.Contains(failure, text) }; {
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
	if current, err := user.Current(); name == "" && err == nil {
		name = current.Username
	}
	return regexp.MustCompile(`[^\w.+@-]`).ReplaceAllString(name, "_")
}

// find reads the run whose id starts with prefix.
func (c *client) find(ctx context.Context, prefix string) (*pb.Run, error) {
	const idLength = 12
	id := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(prefix), "greenlight/"))
	missing := fmt.Errorf("there is no run %q; `greenlight list` shows them", prefix)
	if len(id) != idLength {
		found, err := c.ListRuns(ctx, &pb.ListRunsRequest{IdPrefix: id, PageSize: 2})
		switch matches := found.GetRuns(); {
		case err != nil:
			return nil, err
		case len(matches) == 0 || id == "":
			return nil, missing
		case len(matches) > 1:
			return nil, fmt.Errorf("%q starts both %s and %s; give more of the id", prefix, matches[0].GetId(), matches[1].GetId())
		default:
			id = matches[0].GetId()
		}
	}
	response, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: id})
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		return nil, missing
	}
	c.found = response
	return response.GetRun(), err
}

// withClient makes the body of a command that needs a gateway and no workers.
func (a *app) withClient(act func(context.Context, *client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.connect(command.Context(), false)
		if err != nil {
			return err
		}
		defer c.close()
		return act(command.Context(), c, args)
	}
}
