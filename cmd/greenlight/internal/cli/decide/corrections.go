package decide

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/editor"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// maxPatch is what PatchRun takes.
const maxPatch = 3 << 20

// target is the approval that a correction answers. It is empty for a run that needs attention, which has none.
func (r *reviser) target(ctx context.Context, c *client.Client, run *pb.Run) (string, error) {
	if r.approval == "" && run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION {
		return "", nil
	}
	return pending(ctx, r.App, c, run, r.approval, pb.Answer_ANSWER_REVISE)
}

// patchRequest is complete but for the patch. It fails if one could not be sent, before anybody writes it.
func (r *reviser) patchRequest(ctx context.Context, c *client.Client, run *pb.Run) (*pb.PatchRunRequest, error) {
	approval, err := r.target(ctx, c, run)
	if err != nil {
		return nil, err
	}
	request := &pb.PatchRunRequest{RunId: run.GetId(), Replace: r.replace, Message: r.message}
	request.Seen = &pb.PatchRunRequest_ApprovalId{ApprovalId: approval}
	if approval == "" {
		request.Seen = &pb.PatchRunRequest_UpdateTime{UpdateTime: run.GetUpdateTime()}
	}
	return request, c.Ready(r.detach)
}

func (r *reviser) sendPatchFile(ctx context.Context, c *client.Client, run *pb.Run) error {
	request, err := r.patchRequest(ctx, c, run)
	if err != nil {
		return err
	}
	request.Patch, err = readPatch(r.patchFile)
	if err != nil {
		return fmt.Errorf("--patch: %w", err)
	}
	response, err := c.PatchRun(ctx, request)
	if err != nil {
		return err
	}
	return followAnswer(ctx, r.App, c, response.GetRun(), r.detach)
}

func readPatch(name string) ([]byte, error) {
	if name == "" {
		return nil, errors.New("give a file, or - for standard input")
	}
	file := os.Stdin
	if name != "-" {
		opened, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		file = opened
	}
	patch, err := io.ReadAll(io.LimitReader(file, maxPatch+1))
	if len(patch) > maxPatch {
		return nil, fmt.Errorf("the patch is over the limit of %d MiB; send it in parts", maxPatch>>20)
	}
	return patch, err
}

func (r *reviser) sendEdit(ctx context.Context, c *client.Client, run *pb.Run) error {
	if run.GetState() == pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL {
		return fmt.Errorf("--edit is for a diff, and a plan waits; to edit that: greenlight approve %s --edit", run.GetId())
	}
	request, err := r.patchRequest(ctx, c, run)
	if err != nil {
		return err
	}
	patch, err := editor.Work(ctx, c, run, r.files)
	if err != nil {
		return err
	}
	request.Patch = patch.Text
	response, err := c.PatchRun(ctx, request)
	patch.Done(r.Stderr, err)
	if err != nil {
		return err
	}
	return followAnswer(ctx, r.App, c, response.GetRun(), r.detach)
}

func (r *reviser) goBack(ctx context.Context, c *client.Client, run *pb.Run) error {
	if r.revision == 0 {
		return fmt.Errorf("revisions count from 1; `greenlight show %s` lists them", run.GetId())
	}
	approval, err := r.target(ctx, c, run)
	if err != nil {
		return err
	}
	request := &pb.RestoreRevisionRequest{RunId: run.GetId(), Revision: r.revision, Message: r.message}
	request.Seen = &pb.RestoreRevisionRequest_ApprovalId{ApprovalId: approval}
	if approval == "" {
		request.Seen = &pb.RestoreRevisionRequest_UpdateTime{UpdateTime: run.GetUpdateTime()}
	}
	response, err := c.RestoreRevision(ctx, request)
	if err != nil {
		return err
	}
	follow.MarkAnswered(r.App, run)
	return follow.Run(ctx, r.App, c, response.GetRun(), follow.SinceFound(c, r.detach))
}
