// Package api is the gateway's gRPC server. The Guard authorises and validates each call, and the handlers
// then call the part that does the work, and convert. To add a call, write its handler and give it a line in rules.go.
package api

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// Limits on a client's connection.
const (
	minPingInterval  = 10 * time.Second
	handshakeTimeout = 20 * time.Second
	maxHeaderBytes   = 64 << 10
	maxStreams       = 1000
)

// NewServer returns a server with reflection, on which every other service that is registered is behind the guard.
func NewServer(guard Guard, options ...grpc.ServerOption) *grpc.Server {
	defaults := []grpc.ServerOption{
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.UnaryInterceptor(guard.interceptCall),
		grpc.StreamInterceptor(guard.interceptStream),
	}
	server := grpc.NewServer(append(defaults, options...)...)
	reflection.Register(server)
	return server
}

// RunService is the handlers of the service of that name.
type RunService struct {
	pb.UnsafeRunServiceServer // so that a call with no handler does not compile
	Creation
	Reading
	Watching
	Inbox
	Identity
	Decisions
	Telling
	Corrections
	Refreshing
	Uploads
	Downloads
	PublicKeys
}

// AdminService is the handlers of the service of that name.
type AdminService struct {
	pb.UnsafeAdminServiceServer
	Tokens
	Backups
	KeyRotation
}

// SessionService is the handlers of the service of that name.
type SessionService struct {
	sessionv1.UnsafeSessionServiceServer
	Sessions
	*Pages
}

// A RunLoader gives a run's newest state, and its sequence.
type RunLoader interface {
	Load(ctx context.Context, id string) (*pb.Record, uint64, error)
}

// A RunChanger also stores what follows from an input.
type RunChanger interface {
	RunLoader
	Apply(ctx context.Context, id string, in machine.Input) (*pb.Run, error)
}

// A RunLister gives the short form of runs, a page at a time.
type RunLister interface {
	List(context.Context, store.Query) (page []*pb.Run, nextPageToken string, err error)
}

// A Presenter fills in the text of the approval that a run waits for.
type Presenter interface {
	Present(context.Context, *pb.Run) error
}
