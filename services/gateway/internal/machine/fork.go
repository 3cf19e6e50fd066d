package machine

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Fork starts a run at the gate of another run's plan. Its Run holds the plans up to that one.
type Fork struct {
	Create
	// Changes is the work from before the plan, and Conversation what has been done of it, if anything.
	Changes, Conversation *pb.Blob
	Guidance              []string
}

func (in Fork) apply(t *transition) error {
	in.fill(t)
	t.Changes, t.Inherited, t.Guidance = in.Changes, in.Conversation, slices.Clone(in.Guidance)
	t.Run.StoredBytes = in.Changes.GetSize() + in.Conversation.GetSize()
	fork, plan := t.Run.GetFork(), runs.Plan(t.Run)
	if fork.GetMessage() != "" {
		t.Guidance = append(t.Guidance, fork.GetMessage())
	}
	for _, step := range plan.GetSteps()[fork.GetStep():] {
		step.Result, step.LastCommand = "", ""
	}
	if int(fork.GetStep()) == len(plan.GetSteps()) {
		plan.Steps = append(plan.Steps, &pb.Step{Title: fmt.Sprintf("%.500s", prose.Line(fork.GetMessage()))})
	}
	plan.Approved, plan.Setback = false, ""
	t.ask(&pb.Approval{Gate: pb.Gate_GATE_PLAN, Digest: digest(plan)}, &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN})
	return nil
}

// opening is the job that carries out the current plan, and what its model is told if it has a conversation already.
func (t *transition) opening() (job *pb.Job, note string) {
	job = &pb.Job{Kind: pb.JobKind_JOB_KIND_EXECUTE}
	if !runs.Inherits(t.Record) {
		return job, ""
	}
	fork := t.Run.GetFork()
	step := runs.Plan(t.Run).GetSteps()[fork.GetStep()]
	note = fmt.Sprintf("The user forked the run here. Go on with step %d: %s", fork.GetStep()+1, step.GetTitle())
	if fork.GetMessage() != "" {
		note += "\n\nThe user says:\n\n" + fork.GetMessage()
	}
	return job, note
}
