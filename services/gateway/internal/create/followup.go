package create

import (
	"cmp"
	"context"
	"maps"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// FollowUps builds a run that adds to the branch of another. It copies all that the new run needs, so that it outlives its parent.
type FollowUps struct {
	Specs    Specs
	Lineages Lineages
	Branches delivery.Branches
}

// FollowUp is Create for a run that adds to the branch of another, which the caller is known to see.
func (c *Creator) FollowUp(ctx context.Context, caller access.Caller, request *pb.FollowUpRunRequest) (*pb.Run, error) {
	upload := request.GetUpload()
	canonical := proto.CloneOf(request)
	if upload != nil { // a caller that tries again may find the branch moved, by the very run that the key made
		canonical.GetUpload().UploadId = ""
	}
	run, err := c.once(ctx, caller, canonical, func(in machine.Create) (machine.Input, error) {
		return c.FollowUps.build(ctx, caller, in, request)
	})
	if err != nil {
		return nil, err
	}
	c.releaseUploads(ctx, caller.Tenant, upload)
	return run, nil
}

func (f FollowUps) build(
	ctx context.Context, caller access.Caller, in machine.Create, request *pb.FollowUpRunRequest,
) (machine.Create, error) {
	run := in.Run
	line, err := f.Lineages.load(ctx, request.GetRunId(), run.GetTenant())
	if err != nil {
		return in, err
	}
	run.FollowUp = line.followUp()
	run.Spec, err = followUpSpec(line, request)
	if err != nil {
		return in, err
	}
	if err := f.Specs.admitSpec(ctx, caller, run, request.GetRemote()); err != nil {
		return in, err
	}
	if run.GetSpec().GetPublish() != nil {
		if err := f.Specs.Remotes.CheckFollowUp(ctx, run, line.pushed()); err != nil {
			return in, err
		}
	}
	parent, err := f.settleSource(ctx, run, line, request)
	if err != nil {
		return in, err
	}
	run.FollowUp.RunId = parent.GetId()
	run.Earlier = withEarlier(parent)
	run.Upstream = runs.Upstream(parent)
	keepPlannedEnvironment(run.GetSpec(), request.GetSpec().GetEnvironment(), line.upTo(parent))
	if err := f.checkEnvironment(ctx, run); err != nil {
		return in, err
	}
	err = f.Specs.finish(ctx, &in)
	return in, err
}

// followUpSpec takes what the request leaves unset from the run that it names. It reads nothing from the
// branch, and detects nothing: a commit that a model wrote must not choose the checks of the next one.
func followUpSpec(line lineage, request *pb.FollowUpRunRequest) (*pb.RunSpec, error) {
	inherited := proto.CloneOf(line.named.GetSpec())
	inherited.Limits = line.firstLimits
	maps.DeleteFunc(inherited.GetLabels(), func(key, _ string) bool { return runs.IsBatchLabel(key) })

	spec := proto.CloneOf(cmp.Or(request.GetSpec(), &pb.RunSpec{}))
	spec.Task = cmp.Or(request.GetTask(), spec.GetTask())
	spec.Kind = cmp.Or(spec.GetKind(), pb.RunKind_RUN_KIND_CHANGE)
	spec.Branch = cmp.Or(spec.GetBranch(), inherited.GetBranch())
	switch {
	case spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE || spec.GetVerification() != nil:
		return nil, refusal.Invalidf("a follow-up is always a change; leave out spec.kind and spec.verification")
	case spec.GetBranch() != inherited.GetBranch():
		const text = "a follow-up adds to the branch %s; for a new branch on top of it, use `greenlight run --ref %[1]s`"
		return nil, refusal.Invalidf(text, inherited.GetBranch())
	}
	project.Inherit(spec, inherited)
	if err := inheritPublish(spec, line); err != nil {
		return nil, err
	}
	if err := protovalidate.Validate(spec); err != nil {
		return nil, refusal.Invalid(err)
	}
	return spec, nil
}

// inheritPublish sends a follow-up where its branch has gone, whichever run took it there.
func inheritPublish(spec *pb.RunSpec, line lineage) error {
	asked, earlier := spec.GetPublish(), line.publish()
	if asked.GetDraft() {
		return refusal.Invalidf("a follow-up adds to approved work, so it can have no draft; leave out --draft-pr")
	}
	if asked == nil && earlier == nil {
		return nil
	}
	spec.Publish = &pb.Publish{
		Url:         cmp.Or(asked.GetUrl(), earlier.GetUrl()),
		PullRequest: asked.GetPullRequest() || earlier.GetPullRequest(),
		Base:        cmp.Or(asked.GetBase(), earlier.GetBase()),
		Issue:       cmp.Or(asked.GetIssue(), earlier.GetIssue()),

		PullRequestRepository: earlier.GetPullRequestRepository(),
	}
	if line.pullRequestURL() == "" {
		spec.Publish.PullRequestRepository = cmp.Or(asked.GetPullRequestRepository(), earlier.GetPullRequestRepository())
	}
	origin := line.named.GetSource().GetOrigin()
	if spec.GetPublish().GetUrl() == "" && source.IsURL(origin) {
		spec.Publish.Url = origin
	}
	switch {
	case line.pushed() && spec.GetPublish().GetUrl() != earlier.GetUrl():
		return refusal.Invalidf("the branch is at %s, so a follow-up is pushed there; leave out publish.url", earlier.GetUrl())
	case line.pullRequestURL() != "" && spec.GetPublish().GetBase() != earlier.GetBase():
		return refusal.Invalidf("the branch has the pull request %s; change its base there, and leave out --pr-base", line.pullRequestURL())
	}
	return nil
}

// keepPlannedEnvironment carries over the image and the setup that approved plans chose, as their commits need them.
func keepPlannedEnvironment(spec *pb.RunSpec, given *pb.Environment, earlier []*pb.Run) {
	environment := spec.GetEnvironment()
	for _, run := range earlier {
		before, after := run.GetSpec().GetEnvironment(), runs.Environment(run)
		if after.GetImage() != before.GetImage() && runs.ImageName(given) == "" {
			environment.Image, environment.Dockerfile = after.GetImage(), ""
		}
		if after.GetSetup() != before.GetSetup() && given.GetSetup() == "" {
			environment.Setup = after.GetSetup()
		}
	}
}

func (f FollowUps) checkEnvironment(ctx context.Context, run *pb.Run) error {
	base, err := f.Specs.Sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	if err := project.CheckInherited(run.GetSpec(), base); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}
