package look

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// showRevision prints the patch of one revision, against the base of that time. With --json it prints the revision.
func showRevision(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, number uint32) error {
	revision := runs.Revision(run, number)
	if revision == nil {
		return fmt.Errorf("run %s has no revision %d; `greenlight show %[1]s` lists them", run.GetId(), number)
	}
	if a.JSON {
		return app.PrintJSON(revision)
	}
	request := &pb.DownloadArtifactRequest{RunId: run.GetId(), Artifact: pb.Artifact_ARTIFACT_PATCH, Revision: number}
	stream, err := c.DownloadArtifact(ctx, request)
	if err != nil {
		return err
	}
	if !a.Stdout.Terminal {
		return client.CopyStream(os.Stdout, stream.Recv)
	}
	var patch strings.Builder
	err = client.CopyStream(&patch, stream.Recv)
	a.Stdout.Patch(report.Patch(patch.String()))
	return err
}
