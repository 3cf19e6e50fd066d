package session

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/services/gateway/access"
)

// A personalConn makes only calls that name a session. On the data folder's socket any other would be the operator's.
type personalConn struct{ conn grpc.ClientConnInterface }

func (c personalConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	if err := requireSession(ctx); err != nil {
		return err
	}
	return c.conn.Invoke(ctx, method, request, reply, options...)
}

func (c personalConn) NewStream(
	ctx context.Context,
	description *grpc.StreamDesc,
	method string,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if err := requireSession(ctx); err != nil {
		return nil, err
	}
	return c.conn.NewStream(ctx, description, method, options...)
}

func requireSession(ctx context.Context) error {
	headers, _ := metadata.FromOutgoingContext(ctx)
	if len(headers.Get(access.SessionHeader)) == 0 {
		return status.Error(codes.Unauthenticated, "the page made a call in nobody's name")
	}
	return nil
}
