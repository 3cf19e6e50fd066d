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
		_, err := readPass(ctx, work.Bus, run.GetBaseline()) // which fills in the baseline's tests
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
	return verify(ctx, work, view)
}

// verify gives the verdict on the passes made so far, or orders those that it still needs.
func verify(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	run := work.Run()
	e, err := newEvaluation(ctx, run.GetSpec(), view)
	if err != nil {
		return nil, err
	}
	for _, checks := range append([]*pb.CheckRun{run.GetBaseline()}, work.Record.GetChecks()...) {
		e.passes[checks.GetPurpose()], err = readPass(ctx, work.Bus, checks)
		if err != nil {
			return nil, err
		}
	}
	unrelated := e.setAsideUnrelated()
	verdict := e.judge()
	if len(e.wanted) > 0 {
		orders, err := storeOrders(ctx, work, e.wanted)
		return judged(&pb.Judgement{Baseline: run.GetBaseline(), Orders: orders}), err
	}

	risks, err := e.risks(ctx, view, run.GetDiff().GetFiles(), verdict)
	if err != nil {
		return nil, err
	}
	verdict.Risks = append(verdict.Risks, risks...)
	if dropped := runs.Dropped(run.GetDiff()); dropped != "" {
		verdict.Risks = append(verdict.Risks, "planned work was dropped from the change: "+dropped)
	}
	if unchecked := runs.Unchecked(run); unchecked != "" {
		verdict.Risks = append(verdict.Risks, unchecked)
	}
	unrelated.report(verdict)
	results := unrelated.renumber(e.counted.results())
	verdict.TestResults, err = work.Bus.PutMessage(ctx, run.GetId(), results)
	if err != nil {
		return nil, err
	}
	judgement := &pb.Judgement{Baseline: run.GetBaseline(), Verdict: verdict}
	err = e.addProof(ctx, work, view, judgement)
	return judged(judgement), err
}

// storeOrders stores the change set of each pass that is wanted.
func storeOrders(ctx context.Context, work *queue.Work, wanted map[pb.Purpose][]*pb.Change) ([]*pb.Order, error) {
	var orders []*pb.Order
	for _, purpose := range slices.Sorted(maps.Keys(wanted)) {
		changes, err := work.Bus.PutMessage(ctx, work.Run().GetId(), &pb.ChangeSet{Changes: wanted[purpose]})
		if err != nil {
			return nil, err
		}
		orders = append(orders, &pb.Order{Purpose: purpose, Changes: changes})
	}
	return orders, nil
}

func judged(judgement *pb.Judgement) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Judgement{Judgement: judgement}}
}
