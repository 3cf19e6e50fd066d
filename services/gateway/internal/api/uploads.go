package api

import (
	"context"
	"errors"
	"io"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Uploads handles UploadSource.
type Uploads struct {
	Sources interface {
		Upload(ctx context.Context, tenant string, receive func(io.Writer) error) (id string, err error)
	}
	Quotas interface {
		CheckUpload(size uint64) error
		CheckNewRun(ctx context.Context, tenant string) error
	}
	// ForBatches is set where the sources are those of tasks that start later.
	ForBatches bool
}

// UploadSource implements RunService.
func (u Uploads) UploadSource(stream pb.RunService_UploadSourceServer) error {
	ctx := stream.Context()
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	tenant := access.CallerOf(ctx).Tenant
	// A tenant that can start no more runs may still refresh those that it has, and its batches wait for room.
	if !first.GetForWaitingRun() && !u.ForBatches {
		if err := u.Quotas.CheckNewRun(ctx, tenant); err != nil {
			return err
		}
	}
	id, err := u.Sources.Upload(ctx, tenant, func(w io.Writer) error {
		return u.receive(first, stream, w)
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.UploadSourceResponse{UploadId: id})
}

// receive writes a part that has been read, and all after it. A nil part is the end.
func (u Uploads) receive(part *pb.UploadSourceRequest, stream pb.RunService_UploadSourceServer, w io.Writer) (err error) {
	for part != nil {
		// A client that announces the size is refused before it has sent it all.
		if err := u.Quotas.CheckUpload(part.GetSize()); err != nil {
			return err
		}
		if _, err := w.Write(part.GetData()); err != nil {
			return err
		}
		part, err = stream.Recv()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}
