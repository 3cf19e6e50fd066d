package create

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Forks builds a run from a step of another. It copies all that the new run needs, so that it outlives its parent.
type Forks struct {
	Specs   Specs
	History History
	Holds   interface {
		Hold(ctx context.Context, archive *pb.Blob, holder string) error
	}
	Blobs interface {
		Copy(ctx context.Context, blob *pb.Blob, scope string) (*pb.Blob, error)
		PutMessage(ctx context.Context, scope string, m proto.Message) (*pb.Blob, error)
	}
}

func (f Forks) build(ctx context.Context, caller access.Caller, in machine.Create, request *pb.ForkRunRequest) (machine.Input, error) {
	at, err := findStep(ctx, f.History, request.GetRunId(), request.GetPlan(), request.GetStep())
	if err != nil {
		return nil, err
	}
	if err := derive(in.Run, at.record, request); err != nil {
		return nil, err
	}
	if err := f.Specs.admit(ctx, caller, in.Run, nil); err != nil {
		return nil, err
	}
	if err := f.Specs.finish(ctx, &in); err != nil {
		return nil, err
	}
	return f.copyWork(ctx, in, at)
}

// derive fills in a fork from its parent, as that stood at the step.
func derive(run *pb.Run, from *pb.Record, request *pb.ForkRunRequest) error {
	parent := from.GetRun()
	message := strings.TrimSpace(request.GetMessage())
	afterLastStep := int(request.GetStep()) == len(runs.Plan(parent).GetSteps())
	if afterLastStep && message == "" {
		return refusal.Invalidf("step %d is the last, so a fork needs a message that says what is left to do: "+
			"`greenlight fork %s --step %[1]d -m TEXT`", request.GetStep(), parent.GetId())
	}
	// The source and the baseline are stored for the tenant, and the operator can see the runs of all.
	if parent.GetTenant() != run.GetTenant() {
		return refusal.Invalidf("run %s can be forked only with a token of its tenant, %s; "+
			"make one with `greenlight token create NAME --role submitter --tenant %[2]s`", parent.GetId(), parent.GetTenant())
	}
	run.Spec = forkSpec(from, request)
	run.Source = parent.GetSource()
	run.Upstream = runs.Upstream(parent)
	run.Merge = proto.CloneOf(parent.GetMerge())
	if run.GetMerge().GetBranchTip() != nil { // a fork makes a new branch, with one commit on the new base
		run.Merge.BranchTip = nil
		run.Upstream = &pb.Upstream{Branch: run.Upstream.GetBranch(), Commit: run.Upstream.GetCommit(), Start: run.Upstream.GetCommit()}
	}
	run.Baseline = parent.GetBaseline()
	run.Plans = parent.GetPlans()
	run.Earlier = parent.GetEarlier()
	run.CarriedPaths = parent.GetCarriedPaths()
	run.PatchAuthors = parent.GetPatchAuthors()
	models := slices.Concat(parent.GetFork().GetModels(), runs.Models(parent.GetSpec()))
	slices.Sort(models)
	run.Fork = &pb.Fork{
		RunId:     parent.GetId(),
		Plan:      runs.Plan(parent).GetNumber(),
		Step:      request.GetStep(),
		Message:   message,
		Models:    slices.Compact(models),
		Decisions: slices.Concat(parent.GetFork().GetDecisions(), parent.GetDecisions()),
	}
	if err := protovalidate.Validate(run.GetSpec()); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}

func forkSpec(parent *pb.Record, request *pb.ForkRunRequest) *pb.RunSpec {
	spec := proto.CloneOf(parent.GetRun().GetSpec())
	spec.Branch = request.GetBranch()
	spec.Labels = request.GetLabels()
	spec.Publish = nil
	spec.Limits = project.Limits(request.GetLimits(), parent.GetFirstLimits())
	spec.AutoApprove = cmp.Or(request.GetAutoApprove(), spec.GetAutoApprove())
	if request.GetModel() != "" {
		spec.Model = request.GetModel()
		spec.PlannerModel, spec.ExecutorModel, spec.ReviewerModel = "", "", ""
		spec.ContextWindow = 0
	}
	return spec
}

// copyWork stores the parent's changes and conversation under the fork's own id.
func (f Forks) copyWork(ctx context.Context, in machine.Create, at moment) (machine.Input, error) {
	run := in.Run
	// The hold comes first: its timer also removes what a fork that comes to nothing has stored.
	err := f.Holds.Hold(ctx, run.GetSource().GetArchive(), run.GetId())
	if err != nil {
		return nil, err
	}
	guidance, err := guidanceAt(ctx, f.History, at)
	if err != nil {
		return nil, err
	}
	fork := machine.Fork{Create: in, Guidance: guidance}
	if at.changes != nil {
		fork.Changes, err = f.Blobs.Copy(ctx, at.changes, run.GetId())
		if err != nil {
			return nil, err
		}
	}
	conversation := saidAndDone(at.entries)
	ownModel := runs.Model(run.GetSpec(), pb.JobKind_JOB_KIND_EXECUTE)
	parentsModel := runs.Model(at.record.GetRun().GetSpec(), pb.JobKind_JOB_KIND_EXECUTE)
	if ownModel != parentsModel {
		model.Neutralize(conversation.GetEntries())
	}
	fork.Conversation, err = f.Blobs.PutMessage(ctx, run.GetId(), conversation)
	return fork, err
}

// saidAndDone leaves out the entries that are about workers and not about the work.
func saidAndDone(entries []*pb.Entry) *pb.Conversation {
	kept := new(pb.Conversation)
	for _, entry := range entries {
		switch entry.GetBody().(type) {
		case *pb.Entry_Prompt, *pb.Entry_ToolResult, *pb.Entry_Compaction, *pb.Entry_Reply:
			kept.Entries = append(kept.Entries, entry)
		}
	}
	return kept
}
