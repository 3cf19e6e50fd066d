package api

import (
	"context"
	"errors"
	"io"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Uploads handles UploadSource.
type Uploads struct {
	Sources interface {
		Upload(ctx context.Context, tenant string, receive func(io.Writer) error) (id string, err error)
		UploadBase(ctx context.Context, tenant string, receive func(io.Writer) error) (id string, err error)
	}
	Quotas interface{ CheckUpload(size uint64) error }
}

// UploadSource implements RunService.
func (u Uploads) UploadSource(stream pb.RunService_UploadSourceServer) error {
	ctx := stream.Context()
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	upload := u.Sources.Upload
	if first.GetForWaitingRun() {
		upload = u.Sources.UploadBase
	}
	id, err := upload(ctx, access.CallerOf(ctx).Tenant, func(w io.Writer) error {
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

// downloadPartSize is well under the 4 MiB that a client takes in one message.
const downloadPartSize = 1 << 20

// An ArtifactWriter makes a file from a run.
type ArtifactWriter interface {
	Write(context.Context, *pb.Record, io.Writer) error
}

// Downloads handles DownloadArtifact.
type Downloads struct {
	Runs  RunLoader
	Blobs interface {
		Get(context.Context, *pb.Blob, io.Writer) error
	}
	Evidence, Trajectory ArtifactWriter
	Revisions            RevisionFinder
}

// DownloadArtifact implements RunService.
func (d Downloads) DownloadArtifact(request *pb.DownloadArtifactRequest, stream pb.RunService_DownloadArtifactServer) error {
	ctx, id := stream.Context(), request.GetRunId()
	record, _, err := d.Runs.Load(ctx, id)
	if err != nil {
		return err
	}
	if request.GetRevision() > 0 && request.GetArtifact() != pb.Artifact_ARTIFACT_PATCH {
		return refusal.Invalidf("only ARTIFACT_PATCH can be had for a revision")
	}
	w := partWriter(func(part []byte) error { return stream.Send(&pb.DownloadArtifactResponse{Data: part}) })
	var blob *pb.Blob
	switch request.GetArtifact() {
	case pb.Artifact_ARTIFACT_EVIDENCE:
		return d.Evidence.Write(ctx, record, w)
	case pb.Artifact_ARTIFACT_TRAJECTORY:
		return d.Trajectory.Write(ctx, record, w)
	case pb.Artifact_ARTIFACT_BUNDLE:
		blob = record.GetRun().GetDelivery().GetBundle()
		if blob == nil {
			return refusal.Precondition("the run has delivered no branch. %s", report.NextStep(record.GetRun()))
		}
	case pb.Artifact_ARTIFACT_INTERDIFF:
		since := record.GetRun().GetDiff().GetSinceLast()
		if since == nil {
			return refusal.Precondition("run %s has no earlier diff to compare with; `greenlight diff %[1]s` gives the whole", id)
		}
		blob = since.GetPatch()
	default:
		blob = record.GetRun().GetDiff().GetPatch() // nil, so empty, when nothing differs
	}
	if request.GetRevision() > 0 {
		blob, err = revisionPatch(ctx, d.Revisions, record.GetRun(), request.GetRevision())
		if err != nil {
			return err
		}
	}
	if request.GetSha256() != "" && request.GetSha256() != blob.GetSha256() {
		return refusal.Precondition("run %s has changed since it was read; read it again with `greenlight show %[1]s`", id)
	}
	return d.Blobs.Get(ctx, blob, w)
}

// A partWriter sends what is written to it, in parts that fit a message.
type partWriter func(part []byte) error

func (send partWriter) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, downloadPartSize) {
		if err := send(part); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
