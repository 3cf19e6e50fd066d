package tests

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// startNATS runs a synced server on a TCP port, outside every greenlight process, with any more lines of configuration.
func startNATS(t *testing.T, config ...string) string {
	options := &natsserver.Options{
		Host:        "127.0.0.1",
		Port:        -1,
		JetStream:   true,
		SyncAlways:  true,
		StoreDir:    t.TempDir(),
		NoSigs:      true,
		AuthTimeout: 30,
	}
	require.NoError(t, options.ProcessConfigString("server_name: test\n"+strings.Join(config, "\n")))
	server, err := natsserver.NewServer(options)
	require.NoError(t, err)
	server.Start()
	t.Cleanup(func() {
		server.Shutdown()
		server.WaitForShutdown()
	})
	require.True(t, server.ReadyForConnections(time.Minute))
	return server.ClientURL()
}

const operatorToken = "the-operators-token"

// startServer starts a gateway, with whatever else the arguments ask for, and returns its address.
func (w *world) startServer(args ...string) (*process, string) {
	w.set("GREENLIGHT_TOKEN=" + operatorToken)
	p := w.start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	return p, p.await(`msg=started .*address=(\S+)\n`)[1]
}

func (w *world) serve(args ...string) string {
	_, address := w.startServer(args...)
	return address
}

// useServer is serve, for a world whose later commands go to that server.
func (w *world) useServer(args ...string) string {
	address := w.serve(args...)
	w.set("GREENLIGHT_SERVER=" + address)
	return address
}

func (w *world) connect(address string) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(w, err)
	w.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (w *world) bearer(token string) context.Context {
	ctx, stop := context.WithTimeout(w.Context(), 5*time.Minute)
	w.Cleanup(stop)
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

// dial gives an API client for a gateway, as its operator.
func (w *world) dial(address string) (pb.RunServiceClient, context.Context) {
	return pb.NewRunServiceClient(w.connect(address)), w.bearer(operatorToken)
}

// token has the operator make one.
func (w *world) token(name, roles string, more ...string) string {
	w.Helper()
	return strings.TrimSpace(w.cli(append([]string{"token", "create", name, "--role", roles}, more...)...).exits(0).stdout)
}

// with is the same world, seen by someone with other variables.
func (w *world) with(variables ...string) *world {
	other := *w
	other.env = slices.Concat(w.env, variables)
	return &other
}

func (w *world) as(token string) *world { return w.with("GREENLIGHT_TOKEN=" + token) }

func question() *pb.CreateRunRequest {
	return &pb.CreateRunRequest{Spec: &pb.RunSpec{Task: "Why?", Kind: pb.RunKind_RUN_KIND_ASK}}
}

// refusal gives an error's code, and the reason in its details if it has one.
func refusal(_ any, err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, isInfo := detail.(*errdetails.ErrorInfo); isInfo {
			return status.Code(err).String() + " " + strings.TrimPrefix(info.GetReason(), "ERROR_REASON_")
		}
	}
	return status.Code(err).String()
}
