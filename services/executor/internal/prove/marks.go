package prove

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

const (
	caught   = workerv1.TrialOutcome_TRIAL_OUTCOME_CAUGHT
	hung     = workerv1.TrialOutcome_TRIAL_OUTCOME_HUNG
	survived = workerv1.TrialOutcome_TRIAL_OUTCOME_SURVIVED
	unviable = workerv1.TrialOutcome_TRIAL_OUTCOME_UNVIABLE
	unclear  = workerv1.TrialOutcome_TRIAL_OUTCOME_UNCLEAR
)

// A hunk is one with the trials that it has had. They alone decide its next trial and its mark, so a successor can go on from the journal.
type hunk struct {
	index  int
	place  *pb.Hunk
	plan   *workerv1.HunkPlan
	trials []*workerv1.Trial
}

func replay(planned *pb.Proof, plan *workerv1.ProofPlan, entries []*pb.Entry) (hunks []*hunk) {
	for i, place := range planned.GetHunks() {
		hunks = append(hunks, &hunk{index: i, place: place, plan: plan.GetHunks()[i]})
	}
	for _, entry := range entries {
		if trial := entry.GetTrial(); trial != nil {
			hunks[trial.GetHunk()].trials = append(hunks[trial.GetHunk()].trials, trial)
		}
	}
	return hunks
}

func (h *hunk) mutant(index int) *workerv1.Mutant {
	return slices.Concat(h.plan.GetUndos(), h.plan.GetAlterations())[index]
}

// next gives the mutant to try, if the hunk needs another trial.
func (h *hunk) next() (index int, needed bool) {
	undos := len(h.plan.GetUndos())
	if len(h.trials) > 0 {
		last := h.trials[len(h.trials)-1]
		index = int(last.GetMutant()) + 1
		if last.GetOutcome() != unviable {
			index = max(index, undos)
		}
	}
	return index, h.last(caught, hung) == nil && index < undos+len(h.plan.GetAlterations())
}

func (h *hunk) settled() bool {
	_, needed := h.next()
	return !needed
}

// last gives the newest trial that had one of some outcomes, or nil.
func (h *hunk) last(outcomes ...workerv1.TrialOutcome) *workerv1.Trial {
	for _, trial := range slices.Backward(h.trials) {
		if slices.Contains(outcomes, trial.GetOutcome()) {
			return trial
		}
	}
	return nil
}

// alteration gives nil for a trial that undid the hunk.
func (h *hunk) alteration(trial *workerv1.Trial) *pb.Alteration {
	mutant := h.mutant(int(trial.GetMutant()))
	if mutant.GetLine() == 0 {
		return nil
	}
	return &pb.Alteration{Line: mutant.GetLine(), Original: mutant.GetOriginal(), Altered: mutant.GetAltered()}
}

// marked gives the hunk with its mark, or nil if it has turned out to need none. unfinished says why trials are missing.
func (h *hunk) marked(unfinished string) *pb.Hunk {
	result := proto.CloneOf(h.place)
	witness := h.last(caught, hung)
	switch {
	case witness != nil:
		result.Test, result.Hung, result.Alteration = witness.GetTest(), witness.GetOutcome() == hung, h.alteration(witness)
		result.Mark = pb.Mark_MARK_GUARDED
		if result.GetAlteration() == nil && !result.GetHung() {
			result.Mark = pb.Mark_MARK_NOTICED
		}
	case !h.settled():
		result.Reason = unfinished
	case h.last(unclear) != nil:
		result.Reason = "a check fails, but not by a steady test that it names"
	case h.last(survived) != nil:
		result.Mark = pb.Mark_MARK_UNNOTICED
		for _, trial := range h.trials {
			if trial.GetOutcome() == survived {
				result.Alteration = cmp.Or(result.GetAlteration(), h.alteration(trial))
			}
		}
	case h.plan.GetDeclares():
		return nil
	default:
		result.Reason = cmp.Or(result.GetReason(), "whatever is done to it breaks the build or an import")
	}
	return result
}

// conclude gives the proof as the trials leave it.
func conclude(planned *pb.Proof, hunks []*hunk, unfinished string) *pb.Proof {
	unlisted := planned.GetNotTried() - uint32(len(hunks))
	proof := &pb.Proof{NotTried: unlisted, ExemptPaths: planned.GetExemptPaths()}
	for _, h := range hunks {
		result := h.marked(unfinished)
		if result == nil {
			continue
		}
		proof.Hunks = append(proof.Hunks, result)
		switch result.GetMark() {
		case pb.Mark_MARK_NOTICED:
			proof.Noticed++
		case pb.Mark_MARK_GUARDED:
			proof.Guarded++
		case pb.Mark_MARK_UNNOTICED:
			proof.Unnoticed++
		default:
			proof.NotTried++
		}
	}
	return proof
}
