package create

import (
	"cmp"
	"context"
	"errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// maxUncommittedPaths is how many of a source's uncommitted files a run names.
const maxUncommittedPaths = 20

// Specs fills in a new run's spec, in three steps: admit, readSource and finish. A fork has no need of the second.
type Specs struct {
	Policy  policy.Policy
	Quotas  *quota.Keeper
	Remotes *delivery.Remotes
	Sources tree.Cache
	Models  Models
}

// admit settles what needs no source, before any is fetched. origin is where that will come from, or nil.
func (s Specs) admit(ctx context.Context, caller access.Caller, run *pb.Run, origin *pb.Remote) error {
	if err := s.admitSpec(ctx, caller, run, origin); err != nil {
		return err
	}
	if run.GetSpec().GetPublish() == nil {
		return nil
	}
	return s.Remotes.CheckDestination(ctx, run, origin)
}

// admitSpec is the part of admit that asks no git host.
func (s Specs) admitSpec(ctx context.Context, caller access.Caller, run *pb.Run, origin *pb.Remote) error {
	spec := run.GetSpec()
	spec.Kind = cmp.Or(spec.GetKind(), pb.RunKind_RUN_KIND_CHANGE)
	if err := s.Policy.Admit(caller, run); err != nil {
		return err
	}
	if err := s.Quotas.CheckNewRun(ctx, run.GetTenant()); err != nil {
		return err
	}
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE && spec.GetAttempts() > 1 {
		return refusal.Invalidf("only a change can have several attempts, as only that has a verdict to choose by")
	}
	if spec.GetFailOnBlocking() && !runs.IsReview(spec) {
		return refusal.Invalidf("fail_on_blocking is only for RUN_KIND_REVIEW")
	}
	if err := settleBranch(ctx, run); err != nil {
		return err
	}
	for _, address := range []string{origin.GetUrl(), spec.GetPublish().GetUrl(), spec.GetPublish().GetPullRequestRepository()} {
		if address == "" {
			continue
		}
		if err := s.Policy.CheckGit(run.GetTenant(), address); err != nil {
			return err
		}
	}
	return nil
}

func settleBranch(ctx context.Context, run *pb.Run) error {
	spec := run.GetSpec()
	switch {
	case spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE:
		spec.Branch = ""
	case spec.GetBranch() == "":
		spec.Branch = runs.DefaultBranch(run.GetId())
	default:
		if err := git.CheckBranch(ctx, spec.GetBranch()); err != nil {
			return refusal.Invalid(err)
		}
	}
	return nil
}

// readSource fills in what comes from the source: its commits, and the repository's own settings.
func (s Specs) readSource(ctx context.Context, run *pb.Run) error {
	pinned, spec := run.GetSource(), run.GetSpec()
	base, err := s.Sources.Open(ctx, pinned.GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	if pinned != nil {
		readCommits(pinned, base.Manifest)
		branch, err := readBranch(ctx, base.Manifest)
		if err != nil {
			return err
		}
		run.Upstream = &pb.Upstream{Branch: branch, Commit: pinned.GetHead(), Start: pinned.GetHead()}
	}
	if spec.GetPublish() != nil && base.Manifest.Uncommitted > 0 {
		return refusal.Invalidf("a push would publish uncommitted work (%s); commit it, or leave it out with --ref HEAD",
			runs.Uncommitted(pinned))
	}
	if spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW && !base.Has(tree.ReviewPath) {
		return refusal.Invalidf("a review needs a range: give remote.review_base")
	}
	if err := project.Complete(spec, base); err != nil {
		return refusal.Invalid(err)
	}
	s.Policy.BoundDevContainer(run)
	return nil
}

func readCommits(pinned *pb.Source, manifest tree.Manifest) {
	paths := manifest.UncommittedPaths
	pinned.Head = manifest.Head
	pinned.Base = manifest.Base
	pinned.UncommittedFiles = uint32(manifest.Uncommitted)
	pinned.UncommittedPaths = paths[:min(len(paths), maxUncommittedPaths)]
}

// readBranch checks the branch that an archive names, as that is later given to git on other people's machines.
func readBranch(ctx context.Context, manifest tree.Manifest) (string, error) {
	const maxBytes = 1024
	branch := manifest.Branch
	if branch == "" {
		return "", nil
	}
	isFullName := runs.BranchName(branch) != branch && len(branch) <= maxBytes
	if !isFullName || git.CheckBranch(ctx, branch) != nil {
		return "", cmp.Or(ctx.Err(), refusal.Invalidf("the source names %.100q as its branch, which is no branch's full name", branch))
	}
	return branch, nil
}

// finish holds a complete spec to the operator's policy, and adds what the server knows of its models.
func (s Specs) finish(ctx context.Context, in *machine.Create) error {
	spec := in.Run.GetSpec()
	err := project.CheckImages(spec, runs.Environment(in.Run))
	if err == nil && spec.GetVerification().GetImage() != "" { // the baseline still runs on the first one
		err = project.CheckImages(spec, spec.GetEnvironment())
	}
	if errors.Is(err, runs.ErrImage) {
		return refusal.Forbidden("%v", err)
	}
	if err != nil {
		return refusal.Invalid(err)
	}
	return s.Models.settle(ctx, in)
}
