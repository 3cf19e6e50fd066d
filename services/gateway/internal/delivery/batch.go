package delivery

import (
	"context"
	"io"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// BatchSources takes in the sources of tasks that start later.
type BatchSources struct{ Sources }

// Upload is Sources.Upload for a tenant that may be at its limit on active runs. A batch waits for room.
func (s BatchSources) Upload(ctx context.Context, tenant string, receive func(io.Writer) error) (id string, err error) {
	return s.upload(ctx, tenant, receive)
}

// HoldUpload gives the scope of a tenant's upload, once holder holds it.
func (s BatchSources) HoldUpload(ctx context.Context, tenant, upload, holder string) (scope string, err error) {
	held, err := s.FromUpload(ctx, &pb.Run{Id: holder, Tenant: tenant}, &pb.Upload{UploadId: upload})
	return held.GetArchive().GetScope(), err
}
