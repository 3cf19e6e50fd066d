// Package prove finds out whether the tests notice each hunk of a change. The verifier says what to try.
package prove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
)

// A Handler does proof jobs.
type Handler struct {
	Sandboxes environment.Config
}

// Handle tries the hunks of the run's verdict until each has its mark, or the time is up.
// If a sandbox fails, the hunks that are left are not tried. One that may yet be had is waited for, as far as mayWait allows.
func (h Handler) Handle(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	plan := new(workerv1.ProofPlan)
	if err := work.Bus.GetMessage(ctx, work.Job().GetProofPlan(), plan); err != nil {
		return nil, err
	}
	planned := work.Run().GetVerdict().GetHunkProof()
	if len(plan.GetHunks()) != len(planned.GetHunks()) {
		return nil, queue.Stop(pb.Cause_CAUSE_INTERNAL, "its plan does not fit the verdict")
	}
	hunks := replay(planned, plan, work.Journal.Entries())

	limit := work.Run().GetSpec().GetLimits().GetProofTime().AsDuration()
	limited, stop := context.WithTimeout(ctx, limit-work.Journal.Usage().GetDuration().AsDuration())
	defer stop()
	b := &bench{sandboxes: h.Sandboxes, work: work, view: view}
	defer b.closeShared()
	p := prover{work: work, view: view, judge: newJudge(plan, b)}

	var err error
	var reason string
	took := p.judge.fullTime()
	if took > limit && len(plan.GetFirstTests()) == 0 {
		reason = fmt.Sprintf("the checks take %s, and --proof-time is %s", took.Round(time.Second), limit)
	} else {
		err = p.tryAll(limited, hunks)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errJournal):
		return nil, err
	case limited.Err() != nil:
		reason = fmt.Sprintf("time ran out, as --proof-time is %s", limit)
	case queue.Parked(err) && mayWait(work, limit):
		return nil, err
	case err != nil:
		reason = fmt.Sprintf("the proof broke off: %.150s", prose.Line(err.Error()))
	}
	proof := conclude(planned, hunks, reason)
	spent := work.Journal.UsageUntil(time.Now()).GetDuration().AsDuration()
	proof.Duration = durationpb.New(spent.Round(time.Millisecond))
	return &pb.JobResult{Value: &pb.JobResult_Proof{Proof: proof}}, nil
}

// mayWait reports whether the job may be parked, as for a full quota.
// A proof that only informs gives up once its limit has passed, counting the time that it was parked.
func mayWait(work *queue.Work, limit time.Duration) bool {
	claimed := work.Journal.Entries()[0].GetTime().AsTime()
	return work.Run().GetSpec().GetRequireProof() || time.Since(claimed) < limit
}

// errJournal marks a failure to record a trial, after which another worker may go on from the journal.
var errJournal = errors.New("record a trial")

// A prover makes the trials of one job.
type prover struct {
	work  *queue.Work
	view  *tree.View
	judge *judge
}

// tryAll gives each open hunk one trial in turn. Most need only one or two, so a short time marks as many as it can.
func (p prover) tryAll(ctx context.Context, hunks []*hunk) error {
	for {
		open := slices.DeleteFunc(slices.Clone(hunks), (*hunk).settled)
		if len(open) == 0 {
			return nil
		}
		next := slices.MinFunc(open, func(a, b *hunk) int { return len(a.trials) - len(b.trials) })
		note := fmt.Sprintf("proof: %d of %s marked; trying %s", len(hunks)-len(open), prose.Count(len(hunks), "hunk"), runs.Place(next.place))
		p.work.Journal.Note(ctx, note, true)
		if err := p.try(ctx, next); err != nil {
			return err
		}
	}
}

func (p prover) try(ctx context.Context, h *hunk) error {
	index, _ := h.next()
	file, err := apply(p.view, h.place.GetPath(), h.mutant(index))
	if err != nil {
		return err
	}
	trial, err := p.judge.decide(ctx, file)
	if err != nil {
		return err
	}
	trial.Hunk, trial.Mutant = uint32(h.index), uint32(index)
	if err := p.work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_Trial{Trial: trial}}); err != nil {
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	h.trials = append(h.trials, trial)
	return nil
}

// apply gives a file of the work as a mutant has it.
func apply(view *tree.View, name string, mutant *workerv1.Mutant) (*pb.Change, error) {
	file := view.Change(name)
	mode := file.GetMode()
	if tree.Deleted(file) {
		mode = pb.FileMode_FILE_MODE_REGULAR
	}
	var content []byte
	done := 0
	for _, splice := range mutant.GetSplices() {
		start, end := int(splice.GetStart()), int(splice.GetEnd())
		if file == nil || start < done || end < start || end > len(file.GetContent()) {
			return nil, fmt.Errorf("its plan does not fit %s", name)
		}
		content = append(content, file.GetContent()[done:start]...)
		content = append(content, splice.GetText()...)
		done = end
	}
	return &pb.Change{Path: name, Mode: mode, Content: append(content, file.GetContent()[done:]...)}, nil
}
