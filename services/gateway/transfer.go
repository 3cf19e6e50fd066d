package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/tree"
)

// UploadSource implements RunService.
func (g *Gateway) UploadSource(stream pb.RunService_UploadSourceServer) error {
	tenant := callerOf(stream.Context()).Tenant
	if err := g.checkQuotas(stream.Context(), tenant); err != nil {
		return err
	}
	done, err := g.awaitTransfer(stream.Context(), tenant)
	if err != nil {
		return err
	}
	defer done()
	holder := rand.Text()
	archive, err := g.storeSource(stream.Context(), holder, func(w io.Writer) error {
		for {
			part, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err := cmp.Or(err, g.checkUpload(part.GetSize())); err != nil {
				return err
			}
			if _, err := w.Write(part.GetData()); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.UploadSourceResponse{UploadId: fmt.Sprintf("%s-%d-%s", archive.GetSha256(), archive.GetSize(), holder)})
}

// parseUpload reads an id whose form the field's rule has checked. It names the caller's own tenant's copy, whoever made the id.
func parseUpload(ctx context.Context, id string) (archive *pb.Blob, holder string) {
	archive = new(pb.Blob)
	_, _ = fmt.Sscanf(id, "%64s-%d-%s", &archive.Sha256, &archive.Size, &holder)
	archive.Scope = bus.SourceScope(callerOf(ctx).Tenant, archive)
	return archive, holder
}

// storeSource checks and stores the source archive that fill writes. The caller has a turn, which bounds how many are on the disk.
func (g *Gateway) storeSource(ctx context.Context, holder string, fill func(io.Writer) error) (*pb.Blob, error) {
	tenant := callerOf(ctx).Tenant
	file, err := os.CreateTemp("", "greenlight-upload-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var size uint64
	err = fill(sender(func(part []byte) error {
		size += uint64(len(part))
		_, err := file.Write(part)
		return cmp.Or(err, g.checkUpload(size))
	}))
	if err := cmp.Or(g.checkUpload(size), err); err != nil {
		return nil, err
	}
	opened, err := tree.OpenArchive(file.Name())
	if err != nil {
		return nil, invalid(err)
	}
	opened.Close()
	archive, err := bus.Measure(file)
	if err != nil {
		return nil, err
	}
	archive.Scope = bus.SourceScope(tenant, archive)
	if err := g.admitSource(ctx, tenant, archive, holder); err != nil {
		return nil, err
	}
	return archive, g.Bus.Store(ctx, archive, file)
}

// downloadPartSize is well under the 4 MiB that a client takes in one message.
const downloadPartSize = 1 << 20

// DownloadArtifact implements RunService.
func (g *Gateway) DownloadArtifact(request *pb.DownloadArtifactRequest, stream pb.RunService_DownloadArtifactServer) error {
	record, _, err := g.Bus.Record(stream.Context(), request.GetRunId())
	if err != nil {
		return err
	}
	w := sender(func(data []byte) error {
		for part := range slices.Chunk(data, downloadPartSize) {
			if err := stream.Send(&pb.DownloadArtifactResponse{Data: part}); err != nil {
				return err
			}
		}
		return nil
	})
	blob := record.GetRun().GetDiff().GetPatch() // nil, so empty, when nothing differs
	switch request.GetArtifact() {
	case pb.Artifact_ARTIFACT_EVIDENCE:
		return g.writeEvidence(stream.Context(), record, w)
	case pb.Artifact_ARTIFACT_TRAJECTORY:
		return g.writeTrajectory(stream.Context(), record, w)
	case pb.Artifact_ARTIFACT_PATCH, pb.Artifact_ARTIFACT_UNSPECIFIED:
	case pb.Artifact_ARTIFACT_BUNDLE:
		blob = record.GetRun().GetDelivery().GetBundle()
		if blob == nil {
			return status.Errorf(codes.FailedPrecondition, "run %s has delivered no branch", request.GetRunId())
		}
	}
	if wanted := request.GetSha256(); wanted != "" && wanted != blob.GetSha256() {
		return status.Errorf(codes.FailedPrecondition, "run %s has changed since it was read; read it again", request.GetRunId())
	}
	return g.Bus.Get(stream.Context(), blob, w)
}

// A sender is a function as a writer.
type sender func([]byte) error

func (s sender) Write(part []byte) (int, error) { return len(part), s(part) }
