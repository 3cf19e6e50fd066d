package api

import (
	"context"
	"path"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// NewLocalClient is for a part of the gateway that has itself found out who calls, and says so with access.WithCaller.
// The guard judges its calls like any other's. It has no streams.
func NewLocalClient(guard Guard, service RunService) pb.RunServiceClient {
	guard.Callers = vouchedCallers{}
	return pb.NewRunServiceClient(localConn{guard: guard, service: service})
}

type vouchedCallers struct{}

func (vouchedCallers) Identify(ctx context.Context) (access.Caller, error) {
	return access.CallerOf(ctx), nil
}

type localConn struct {
	guard   Guard
	service RunService
}

func (c localConn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	methods := pb.RunService_ServiceDesc.Methods
	at := slices.IndexFunc(methods, func(m grpc.MethodDesc) bool { return m.MethodName == path.Base(method) })
	decode := func(into any) error {
		proto.Merge(into.(proto.Message), request.(proto.Message))
		return nil
	}
	response, err := methods[at].Handler(c.service, ctx, decode, c.guard.interceptCall)
	if err != nil {
		return err
	}
	proto.Merge(reply.(proto.Message), response.(proto.Message))
	return nil
}

func (localConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, "a local client has no streams")
}
