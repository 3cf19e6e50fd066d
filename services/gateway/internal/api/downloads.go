package api

import (
	"context"
	"io"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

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

// revisionPatch names the patch of one of a run's revisions.
func revisionPatch(ctx context.Context, revisions RevisionFinder, run *pb.Run, number uint32) (*pb.Blob, error) {
	then, err := revisions.AtRevision(ctx, run, number)
	if err != nil {
		return nil, err
	}
	if then == nil {
		return nil, refusal.Precondition("run %s has no revision %d; `greenlight show %[1]s` lists them", run.GetId(), number)
	}
	return then.GetRun().GetDiff().GetPatch(), nil
}
