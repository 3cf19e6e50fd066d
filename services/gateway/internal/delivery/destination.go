package delivery

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// CheckDestination completes where a new run is to be published, and finds now what would fail only after all its work.
// origin is where its source comes from, or nil for an upload.
func (r *Remotes) CheckDestination(ctx context.Context, run *pb.Run, origin *pb.Remote) error {
	spec := run.GetSpec()
	publish := spec.GetPublish()
	publish.Url = cmp.Or(publish.GetUrl(), origin.GetUrl())
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return refusal.Invalidf("only a change has a branch to publish")
	}
	if err := source.CheckURL(publish.GetUrl()); err != nil {
		return refusal.Invalidf("the place to push to: %v", err)
	}
	if publish.GetPullRequest() {
		if _, err := r.hosts.Find(publish.GetUrl()); err != nil {
			return refusal.Invalid(err)
		}
	}
	done, err := r.awaitFetch(ctx, run.GetTenant(), publish.GetUrl())
	if err != nil {
		return err
	}
	defer done()
	if err := r.checkBranches(ctx, spec, origin); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}

// checkBranches asks the remote whether the run's branch is free, and settles the one to merge into.
func (r *Remotes) checkBranches(ctx context.Context, spec *pb.RunSpec, origin *pb.Remote) error {
	publish := spec.GetPublish()
	address := publish.GetUrl()
	startBranch := strings.TrimPrefix(origin.GetRef(), "refs/heads/")
	wanted := cmp.Or(publish.GetBase(), startBranch, "HEAD")
	found, err := r.branches(ctx, address, spec.GetBranch(), wanted)
	switch {
	case err != nil:
		return r.hosts.Explain(fmt.Errorf("cannot reach %s: %w", address, err))
	case found.tips[spec.GetBranch()] != "":
		return fmt.Errorf("%s already has a branch %s, and Greenlight only makes new ones; choose another with --branch",
			address, spec.GetBranch())
	case !publish.GetPullRequest():
		publish.Base = ""
	case wanted != "HEAD" && found.tips[wanted] != "":
		publish.Base = wanted
	case publish.GetBase() == "" && found.defaultBranch != "":
		publish.Base = found.defaultBranch
	default:
		return fmt.Errorf("%s has no branch %s to merge into; push it, or give --pr-base", address, wanted)
	}
	return nil
}
