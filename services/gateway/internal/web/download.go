package web

import (
	"bufio"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// downloads are by the end of their files' names.
var downloads = map[string]pb.Artifact{
	"patch":            pb.Artifact_ARTIFACT_PATCH,
	"bundle":           pb.Artifact_ARTIFACT_BUNDLE,
	"evidence.json":    pb.Artifact_ARTIFACT_EVIDENCE,
	"trajectory.jsonl": pb.Artifact_ARTIFACT_TRAJECTORY,
}

func (s *site) download(w http.ResponseWriter, r *request) error {
	id, name := r.PathValue("id"), r.PathValue("name")
	artifact, known := downloads[name]
	if !known {
		return errNoPage
	}
	request := &pb.DownloadArtifactRequest{RunId: id, Artifact: artifact, Sha256: r.URL.Query().Get("sha")}
	file := bufio.NewReader(s.open(r.Context(), request))
	// A refusal comes in place of the first part.
	if _, err := file.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": id + "." + name}))
	if _, err := io.Copy(w, file); err != nil {
		panic(http.ErrAbortHandler) // so that the browser does not keep half a file as the whole
	}
	return nil
}

// open gives an artifact as it arrives. Any error comes from Read.
func (s *site) open(ctx context.Context, request *pb.DownloadArtifactRequest) io.Reader {
	stream, err := s.api.DownloadArtifact(ctx, request)
	return &artifactReader{stream: stream, err: err}
}

type artifactReader struct {
	stream pb.RunService_DownloadArtifactClient
	unread []byte
	err    error
}

func (a *artifactReader) Read(p []byte) (int, error) {
	for len(a.unread) == 0 {
		if a.err != nil {
			return 0, a.err
		}
		var part *pb.DownloadArtifactResponse
		part, a.err = a.stream.Recv()
		a.unread = part.GetData()
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}
