// Package verifier is the service that judges a diff, from the checks that ran
// on it in a clean sandbox and from what it touches. What the model said of
// its own work plays no part.
package verifier

import (
	"context"
	"maps"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/internal/harness"
)

// A Verifier handles the jobs of its queue.
type Verifier struct {
	Model   *model.Client
	Sources tree.Cache
}

// Handle reads a baseline, gives a verdict, or has a diff reviewed.
func (v Verifier) Handle(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run := work.Run()
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_SURVEY {
		_, err := read(ctx, work.Bus, run.GetBaseline())
		return judged(&pb.Judgement{Baseline: run.GetBaseline()}), err
	}
	view, err := v.Sources.View(ctx, run.GetSource(), work.Record.GetChanges())
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_REVIEW {
		return v.review(ctx, work, view)
	}

	e, err := newEvaluation(ctx, run.GetSpec(), view)
	if err != nil {
		return nil, err
	}
	for _, checks := range append([]*pb.CheckRun{run.GetBaseline()}, work.Record.GetChecks()...) {
		e.passes[checks.GetPurpose()], err = read(ctx, work.Bus, checks)
		if err != nil {
			return nil, err
		}
	}
	setAside := e.setAsideBystanders()
	judgement := &pb.Judgement{Baseline: run.GetBaseline(), Verdict: e.judge()}
	for _, purpose := range slices.Sorted(maps.Keys(e.wanted)) {
		changes, err := work.Bus.PutMessage(ctx, run.GetId(), &pb.ChangeSet{Changes: e.wanted[purpose]})
		if err != nil {
			return nil, err
		}
		judgement.Verdict = nil // it is not final while a pass is wanted
		judgement.Orders = append(judgement.Orders, &pb.Order{Purpose: purpose, Changes: changes})
	}
	verdict := judgement.GetVerdict()
	if verdict == nil {
		return judged(judgement), nil
	}
	risks, err := e.risks(ctx, view, run.GetDiff().GetFiles(), verdict)
	if err != nil {
		return nil, err
	}
	verdict.Risks = append(verdict.Risks, risks...)
	if dropped := runs.Dropped(run.GetDiff()); dropped != "" {
		verdict.Risks = append(verdict.Risks, "planned work was dropped from the change: "+dropped)
	}
	setAside.report(verdict)
	results := setAside.renumber(e.counted.results())
	verdict.TestResults, err = work.Bus.PutMessage(ctx, run.GetId(), results)
	return judged(judgement), err
}

func newEvaluation(ctx context.Context, spec *pb.RunSpec, view *tree.View) (*evaluation, error) {
	split, err := harness.Divide(ctx, view, spec)
	base := tree.NewView(view.Base, nil)
	return &evaluation{spec: spec, split: split, base: base, changes: view.Changes(), passes: map[pb.Purpose]*pass{}}, err
}

func judged(judgement *pb.Judgement) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Judgement{Judgement: judgement}}
}
