package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/docker/go-units"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Upload sends an archive of a source, and returns its id. It tells progress how far it is.
// forWaitingRun is as in UploadSourceRequest.
func (c *Client) Upload(ctx context.Context, archive *os.File, forWaitingRun bool, progress func(...string)) (string, error) {
	size, err := archive.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	stream, err := c.UploadSource(ctx)
	if err != nil {
		return "", err
	}
	const part = 1 << 20
	for sent := int64(0); sent < size; sent += part {
		progress(fmt.Sprintf("uploading %s of %s", units.HumanSize(float64(sent)), units.HumanSize(float64(size))))
		data := make([]byte, min(part, size-sent))
		if _, err := archive.ReadAt(data, sent); err != nil {
			return "", err
		}
		err := stream.Send(&pb.UploadSourceRequest{Data: data, Size: uint64(size), ForWaitingRun: forWaitingRun})
		if errors.Is(err, io.EOF) {
			break // the reason comes with the response
		}
		if err != nil {
			return "", err
		}
	}
	progress("storing " + units.HumanSize(float64(size)))
	response, err := stream.CloseAndRecv()
	return response.GetUploadId(), err
}

// Download writes one of a run's artifacts. With a blob, it must be that very one.
func (c *Client) Download(ctx context.Context, run *pb.Run, artifact pb.Artifact, blob *pb.Blob, w io.Writer) error {
	stream, err := c.DownloadArtifact(ctx, &pb.DownloadArtifactRequest{RunId: run.GetId(), Artifact: artifact, Sha256: blob.GetSha256()})
	if err != nil {
		return err
	}
	return CopyStream(w, stream.Recv)
}

// DownloadPatch writes the whole of a run's diff, as it was when the run was read.
func (c *Client) DownloadPatch(ctx context.Context, run *pb.Run, w io.Writer) error {
	return c.Download(ctx, run, pb.Artifact_ARTIFACT_PATCH, run.GetDiff().GetPatch(), w)
}

// CopyStream writes the parts of a download until its end.
func CopyStream[Part interface{ GetData() []byte }](w io.Writer, receive func() (Part, error)) error {
	for {
		part, err := receive()
		if err == nil {
			_, err = w.Write(part.GetData())
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
