package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/tree"
)

// UploadSource implements RunService.
func (g *Gateway) UploadSource(stream pb.RunService_UploadSourceServer) error {
	archive, err := g.keep(stream.Context(), func(w io.Writer) error {
		for size := 0; ; {
			part, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			if size += len(part.GetData()); size > tree.MaxArchiveSize {
				return status.Errorf(codes.ResourceExhausted, "the source is over the limit of %d GiB", tree.MaxArchiveSize>>30)
			}
			if _, err := w.Write(part.GetData()); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.UploadSourceResponse{UploadId: fmt.Sprintf("%s-%d", archive.GetSha256(), archive.GetSize())})
}

// keep checks and stores the source archive that fill writes.
func (g *Gateway) keep(ctx context.Context, fill func(io.Writer) error) (*pb.Blob, error) {
	file, err := os.CreateTemp("", "greenlight-upload-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := fill(file); err != nil {
		return nil, err
	}
	archive, err := tree.OpenArchive(file.Name())
	if err != nil {
		return nil, invalid(err)
	}
	archive.Close()
	return g.Bus.Put(ctx, bus.SourceScope, file)
}

// DownloadArtifact implements RunService.
func (g *Gateway) DownloadArtifact(request *pb.DownloadArtifactRequest, stream pb.RunService_DownloadArtifactServer) error {
	record, _, err := g.Bus.Record(stream.Context(), request.GetRunId())
	if err != nil {
		return err
	}
	blob := record.GetRun().GetDiff().GetPatch() // nil, so empty, when nothing differs
	if request.GetArtifact() == pb.Artifact_ARTIFACT_BUNDLE {
		if blob = record.GetRun().GetDelivery().GetBundle(); blob == nil {
			return status.Errorf(codes.FailedPrecondition, "run %s has delivered no branch", request.GetRunId())
		}
	}
	if wanted := request.GetSha256(); wanted != "" && wanted != blob.GetSha256() {
		return status.Errorf(codes.FailedPrecondition, "run %s has changed since it was read; read it again", request.GetRunId())
	}
	return g.Bus.Get(stream.Context(), blob, download{stream})
}

type download struct {
	pb.RunService_DownloadArtifactServer
}

func (d download) Write(chunk []byte) (int, error) {
	return len(chunk), d.Send(&pb.DownloadArtifactResponse{Data: chunk})
}
