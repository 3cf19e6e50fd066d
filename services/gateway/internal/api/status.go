package api

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// asStatus gives each error its code. What has none comes from the store, and may pass.
func asStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	given, hasCode := status.FromError(err)
	_, wrongState := errors.AsType[*machine.StateError](err)
	switch {
	case bus.Full(err):
		const text = "a disk of the server is full: %s. Try again when the operator has made room, as with `greenlight clean`."
		return refusal.New(pb.ErrorReason_ERROR_REASON_STORAGE_FULL, text, given.Message())
	case ctx.Err() != nil: // whatever failed, failed because of this
		return status.FromContextError(ctx.Err()).Err()
	case hasCode:
		return err
	case wrongState || errors.Is(err, bus.ErrNewerFormat):
		return status.Error(codes.FailedPrecondition, err.Error())
	case err == store.ErrNotFound: //nolint:errorlint // a missing blob wraps it, and is no missing run
		return status.Error(codes.NotFound, "there is no run with that id; `greenlight list` shows those that you can see")
	}
	return status.Error(codes.Unavailable, err.Error())
}
