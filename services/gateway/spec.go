package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// maxUncommittedPaths is how many of a source's uncommitted files a run names.
const maxUncommittedPaths = 20

// The functions below fill in a new run's spec, in this order.

// precheck settles what needs no source, before any is fetched.
func (g *Gateway) precheck(ctx context.Context, run *pb.Run, remote *pb.Remote) error {
	spec := run.GetSpec()
	spec.Kind = cmp.Or(spec.GetKind(), pb.RunKind_RUN_KIND_CHANGE)
	policyErr := g.admit(callerOf(ctx), run)
	quotaErr := g.checkQuotas(ctx, run.GetTenant())
	if err := cmp.Or(policyErr, quotaErr); err != nil {
		return err
	}
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		spec.Branch = ""
		if spec.GetAttempts() > 1 {
			return invalid(errors.New("only a change can have several attempts, as only that has a verdict to choose by"))
		}
	} else if spec.GetBranch() == "" {
		spec.Branch = "greenlight/" + run.GetId()
	} else if err := git.CheckBranch(ctx, spec.GetBranch()); err != nil {
		return invalid(err)
	}
	for _, address := range []string{remote.GetUrl(), spec.GetPublish().GetUrl()} {
		if err := g.checkGit(run.GetTenant(), address); err != nil && address != "" {
			return err
		}
	}
	if spec.GetPublish() != nil {
		return g.admitPublish(ctx, spec, remote)
	}
	return nil
}

// complete fills in what comes from the source, and from the server.
func (g *Gateway) complete(ctx context.Context, in *machine.Create) error {
	run := in.Run
	base, err := g.Sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	if pinned := run.GetSource(); pinned != nil {
		pinned.Head = base.Manifest.Head
		pinned.Base = base.Manifest.Base
		pinned.UncommittedFiles = uint32(base.Manifest.Uncommitted)
		pinned.UncommittedPaths = base.Manifest.UncommittedPaths[:min(len(base.Manifest.UncommittedPaths), maxUncommittedPaths)]
	}
	spec := run.GetSpec()
	if spec.GetPublish() != nil && base.Manifest.Uncommitted > 0 {
		return invalid(fmt.Errorf("a push would publish uncommitted work (%s); commit it, or leave it out with --ref HEAD",
			runs.Uncommitted(run.GetSource())))
	}
	if spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW && !base.Has(tree.ReviewPath) {
		return invalid(errors.New("a review needs a range: give remote.review_base"))
	}
	if err := project.Complete(spec, base); err != nil {
		return invalid(err)
	}
	return g.applyPolicy(ctx, in)
}

// applyPolicy holds a complete spec to the operator's policy, and adds what the server knows.
func (g *Gateway) applyPolicy(ctx context.Context, in *machine.Create) error {
	run, spec := in.Run, in.Run.GetSpec()
	err := project.CheckImages(spec, runs.Environment(run))
	if errors.Is(err, runs.ErrImage) {
		return forbid("%v", err)
	}
	if err != nil {
		return invalid(err)
	}
	return g.settleModels(ctx, in)
}
