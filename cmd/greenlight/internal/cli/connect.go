package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/retry"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
)

// A client is a connection to a gateway: a remote one, that of the process
// that holds the data folder, or this process's own.
type client struct {
	pb.RunServiceClient
	conn *grpc.ClientConn
	// local is nil with --server.
	local *local
}

// connect reaches a gateway. If this process has to host it, work says whether to run the workers too.
func (a *app) connect(ctx context.Context, work bool) (*client, error) {
	c := new(client)
	target, options, err := a.remote()
	if a.server == "" {
		if c.local, err = a.joinOrHost(ctx, work); err == nil {
			target, options = "passthrough:///greenlight", []grpc.DialOption{
				grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(c.local.dial),
			}
		}
	}
	if err != nil {
		return nil, err
	}
	c.conn, err = grpc.NewClient(target, append(options,
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(256<<20)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: time.Minute, Backoff: backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: 2 * time.Second}}),
		grpc.WithUnaryInterceptor(retry.UnaryClientInterceptor(retry.WithCodes(codes.Unavailable), retry.WithMax(9), retry.WithBackoff(retry.BackoffExponential(50*time.Millisecond)))),
	)...)
	if c.RunServiceClient = pb.NewRunServiceClient(c.conn); err == nil && a.server != "" {
		probe, stop := context.WithTimeout(ctx, 10*time.Second)
		defer stop()
		if _, err = grpc_health_v1.NewHealthClient(c.conn).Check(probe, &grpc_health_v1.HealthCheckRequest{}, retry.Disable()); err != nil {
			err = fmt.Errorf("no gateway answers at %s; check --server, or start one with `greenlight serve` (%s)", a.server, status.Convert(err).Message())
		}
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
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
	if a.server == "" {
		return "", nil, nil
	}
	transport := insecure.NewCredentials()
	target, secure := strings.CutPrefix(strings.TrimPrefix(strings.TrimSuffix(a.server, "/"), "http://"), "https://")
	if secure {
		transport = credentials.NewTLS(nil)
	}
	token, err := a.token()
	// The token that `serve` made here is for this machine alone, and is sent nowhere else.
	if name, _, _ := net.SplitHostPort(target); token == "" && err == nil && (name == "localhost" || net.ParseIP(name).IsLoopback()) {
		dir, _ := a.folder()
		token, _ = readToken(filepath.Join(dir, tokenName))
	}
	return target, []grpc.DialOption{grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(bearer(token))}, err
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

// local joins the holder of the data folder, or becomes it. The gRPC client
// dials again when a holder leaves, which is how a joiner takes over.
type local struct {
	config host.Config

	mu     sync.Mutex
	holder host.Card
	own    *host.Host
	closed bool
}

func (a *app) joinOrHost(ctx context.Context, work bool) (*local, error) {
	config, err := a.hostConfig()
	if err != nil {
		return nil, err
	}
	// Only this user can reach the socket, so each run's own --sandbox is the operator's choice.
	config.Gateway.Sandboxes = []pb.Sandbox{pb.Sandbox_SANDBOX_DOCKER, pb.Sandbox_SANDBOX_LOCAL}
	if config.Services = []string{queue.Gateway}; work && config.Endpoint.Check() == nil {
		config.Services = host.All
	}
	l := &local{config: config}
	conn, err := l.dial(ctx, "")
	if err != nil {
		return nil, err
	}
	_ = conn.Close()
	if own, holder := config.Describe(), l.holder; own.Endpoint != "" && holder.Endpoint != "" {
		for _, difference := range differences(own, holder) {
			a.stderr.Prose(ui.Yellow(fmt.Sprintf("Process %d holds the data folder and does the work, %s. To use yours, stop it or choose another --data-dir.", holder.PID, difference)))
		}
	}
	return l, nil
}

func differences(own, holder host.Card) (found []string) {
	if own.Endpoint != holder.Endpoint {
		found = append(found, "with a different endpoint, "+holder.Endpoint)
	} else if own.KeyHash != holder.KeyHash {
		found = append(found, "with a different OPENAI_API_KEY")
	}
	if own.DockerHost != holder.DockerHost {
		found = append(found, fmt.Sprintf("with a different sandbox engine, DOCKER_HOST=%q", holder.DockerHost))
	}
	return found
}

func (l *local) dial(ctx context.Context, _ string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for deadline := time.Now().Add(time.Minute); !l.closed; {
		conn, holder, err := host.Join(ctx, l.config.DataDir)
		if err == nil {
			l.holder = holder
			return conn, nil
		}
		if l.own != nil {
			return nil, errors.Join(err, l.own.Close())
		}
		// A holder that does not answer is starting or leaving.
		l.own, err = host.Start(ctx, l.config)
		if err != nil && (!errors.Is(err, host.ErrHeld) || time.Now().After(deadline) || bus.Sleep(ctx, 20*time.Millisecond) != nil) {
			return nil, err
		}
	}
	return nil, net.ErrClosed
}

func (l *local) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.own != nil {
		_ = l.own.Close() // a failure has already broken the connection, and been reported
	}
}

// lasting reports whether the work goes on when this process has gone.
func (c *client) lasting() bool {
	if c.local == nil {
		return true
	}
	c.local.mu.Lock()
	defer c.local.mu.Unlock()
	return c.local.holder.Lasting
}

// canWork says why no model could be called for a run, if none could.
func (c *client) canWork() error {
	if c.lasting() {
		return nil
	}
	c.local.mu.Lock()
	defer c.local.mu.Unlock()
	if c.local.holder.Endpoint != "" {
		return nil
	}
	return c.local.config.Endpoint.Check()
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
	return response.GetRun(), err
}

const tokenName = "token"

// token is the one that the user gave, if any.
func (s *settings) token() (string, error) {
	if s.tokenFile != "" {
		return readToken(s.tokenFile)
	}
	return strings.TrimSpace(os.Getenv("GREENLIGHT_TOKEN")), nil
}

func readToken(name string) (string, error) {
	content, err := os.ReadFile(name)
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if err == nil && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = fmt.Errorf("%s must hold one token of ASCII letters, digits and punctuation, saved as UTF-8", name)
	}
	return token, err
}
