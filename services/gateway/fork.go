package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// ForkRun implements RunService.
func (g *Gateway) ForkRun(ctx context.Context, request *pb.ForkRunRequest) (*pb.ForkRunResponse, error) {
	run, err := g.createOnce(ctx, request.GetIdempotencyKey(), request, func(in machine.Create) (machine.Input, error) {
		done, err := g.awaitTransfer(ctx, in.Run.GetTenant()) // a conversation can be as large as a source
		if err != nil {
			return nil, err
		}
		defer done()
		return g.fork(ctx, in, request)
	})
	return &pb.ForkRunResponse{Run: run}, err
}

// fork copies all that the new run needs, so that it outlives its parent.
func (g *Gateway) fork(ctx context.Context, in machine.Create, request *pb.ForkRunRequest) (machine.Input, error) {
	at, err := g.findStep(ctx, request.GetRunId(), request.GetPlan(), request.GetStep())
	if err != nil {
		return nil, err
	}
	run, parent := in.Run, at.record.GetRun()
	message := strings.TrimSpace(request.GetMessage())
	if int(request.GetStep()) == len(runs.Plan(parent).GetSteps()) && message == "" {
		return nil, invalid(fmt.Errorf("step %d is the last, so a fork needs a message that says what is left to do", request.GetStep()))
	}
	// The source and the baseline are stored for the tenant, and the operator can see the runs of all.
	if parent.GetTenant() != run.GetTenant() {
		return nil, invalid(fmt.Errorf("run %s can be forked only with a token of its tenant, %s", parent.GetId(), parent.GetTenant()))
	}
	run.Spec = forkSpec(at.record, request)
	run.Source = parent.GetSource()
	run.Baseline = parent.GetBaseline()
	run.Plans = parent.GetPlans()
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
		return nil, invalid(err)
	}
	if err := g.precheck(ctx, run, nil); err != nil {
		return nil, err
	}
	if err := g.applyPolicy(ctx, &in); err != nil {
		return nil, err
	}
	// The hold's sweep also removes what a fork that comes to nothing has stored.
	if err := g.hold(ctx, run.GetSource().GetArchive(), run.GetId()); err != nil {
		return nil, err
	}
	fork := machine.Fork{Create: in, Guidance: at.record.GetGuidance()}
	if at.changes != nil {
		fork.Changes, err = g.Bus.Copy(ctx, at.changes, run.GetId())
		if err != nil {
			return nil, err
		}
	}
	sameModel := runs.Model(run.GetSpec(), pb.JobKind_JOB_KIND_EXECUTE) == runs.Model(parent.GetSpec(), pb.JobKind_JOB_KIND_EXECUTE)
	fork.Conversation, err = g.Bus.PutMessage(ctx, run.GetId(), inherit(at.entries, sameModel))
	return fork, err
}

func forkSpec(parent *pb.Record, request *pb.ForkRunRequest) *pb.RunSpec {
	spec := proto.CloneOf(parent.GetRun().GetSpec())
	spec.Branch, spec.Labels, spec.Publish = request.GetBranch(), request.GetLabels(), nil
	spec.Limits = project.Limits(request.GetLimits(), parent.GetFirstLimits())
	spec.AutoApprove = cmp.Or(request.GetAutoApprove(), spec.GetAutoApprove())
	if request.GetModel() != "" {
		spec.Model = request.GetModel()
		spec.PlannerModel, spec.ExecutorModel, spec.ReviewerModel = "", "", ""
		spec.ContextWindow = 0
	}
	return spec
}

// inherit keeps what was said and done.
func inherit(entries []*pb.Entry, sameModel bool) *pb.Conversation {
	kept := new(pb.Conversation)
	for _, entry := range entries {
		switch entry.GetBody().(type) {
		case *pb.Entry_Prompt, *pb.Entry_ToolResult, *pb.Entry_Compaction, *pb.Entry_Reply:
			kept.Entries = append(kept.Entries, entry)
		}
	}
	if !sameModel {
		model.Neutralize(kept.GetEntries())
	}
	return kept
}
