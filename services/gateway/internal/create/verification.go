package create

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// checkGivenChange refuses a change to judge that is given to another kind of run, or in two ways.
func checkGivenChange(request *pb.CreateRunRequest) error {
	spec, remote := request.GetSpec(), request.GetRemote()
	hasPatch := len(request.GetPatch()) > 0 || request.GetRangeHead() != nil
	hasRange := remote.GetVerifyBase() != ""
	switch {
	case (hasPatch || hasRange || spec.GetVerification() != nil) && !runs.VerifiesOnly(spec):
		return refusal.Invalidf("patch, range_head, remote.verify_base and spec.verification are only for RUN_KIND_VERIFY")
	case hasPatch && hasRange:
		return refusal.Invalidf("give patch or remote.verify_base, not both")
	case remote.GetReviewBase() != "" && runs.VerifiesOnly(spec):
		return refusal.Invalidf("remote.review_base is for a review; to verify a range, give remote.verify_base")
	}
	return nil
}

// buildVerification turns the patch into the work that the run will judge.
func (c *Creator) buildVerification(ctx context.Context, in machine.Create, patch []byte, head *pb.RangeHead) (machine.Input, error) {
	if err := checkVerification(in.Run.GetSpec()); err != nil {
		return nil, err
	}
	done, err := c.Quotas.AwaitTransfer(ctx, in.Run.GetTenant()) // the work is held in memory
	if err != nil {
		return nil, err
	}
	defer done()
	if len(patch) == 0 && head == nil {
		patch, head, err = c.Patches.EnclosedChange(ctx, in.Run.GetSource())
		if err != nil {
			return nil, err
		}
	}
	if head != nil {
		in.Run.Range, err = delivery.ReadRange(head)
		if err != nil {
			return nil, err
		}
	}
	in.Work, err = c.Patches.ApplyPatch(ctx, in.Run, patch)
	return in, err
}

func checkVerification(spec *pb.RunSpec) error {
	verification := spec.GetVerification()
	isLocal := spec.GetEnvironment().GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
	switch {
	case verification.GetImage() != "" && isLocal:
		return refusal.Invalidf("the local sandbox has no image, so verification.image cannot be set")
	case verification.GetImage()+verification.GetSetup() != "" && !runs.HasSandbox(spec):
		return refusal.Invalidf("the baseline needs an image too; give environment.image")
	}
	if _, err := tree.CleanPatterns(verification.GetPaths()); err != nil {
		return refusal.Invalidf("verification.paths: %v", err)
	}
	return nil
}
