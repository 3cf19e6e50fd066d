package machine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// A witness keeps its own account of what people approved, from the inputs alone.
type witness struct {
	*story
	t *rapid.T
	// paths and trees were approved by the person; green trees passed their checks.
	paths        []string
	plans        map[uint32]bool
	trees, green map[string]bool
	// approvals and jobs are all so far, for stale and repeated inputs.
	approvals []string
	jobs      []*pb.Job
	// judged holds, for each revision, the state that the store would find for it.
	judged map[uint32]*pb.Record
	// patched are the trees that hold the person's patch, and patching is set while the work does.
	patched  map[string]bool
	patching bool
}

// mostlyLast draws the newest item, and now and then an older one.
func mostlyLast[T any](t *rapid.T, items []T) T {
	if rapid.IntRange(0, 5).Draw(t, "stale") < 5 {
		return items[len(items)-1]
	}
	return rapid.SampledFrom(items).Draw(t, "item")
}

func (w *witness) result(seen *story) *pb.JobResult {
	switch rapid.IntRange(0, 11).Draw(w.t, "result") {
	case 9:
		return seen.good(pb.JobKind(rapid.Int32Range(1, 11).Draw(w.t, "kind")))
	case 10, 11:
		request := &pb.PathRequest{Paths: []string{fmt.Sprint("asked", w.GetJobs())}}
		return rapid.SampledFrom([]*pb.JobResult{
			{},
			stopped(pb.Cause_CAUSE_BUDGET),
			stopped(pb.Cause_CAUSE_SETUP),
			verdict(pb.Outcome_OUTCOME_FAILED),
			verdict(pb.Outcome_OUTCOME_UNSPECIFIED),
			ordered(pb.Purpose_PURPOSE_RESTORED),
			{Value: &pb.JobResult_Review{Review: &pb.Review{}}},
			objection(true),
			executed(&pb.Execution{Interruption: &pb.Execution_Replan{Replan: "again"}}),
			executed(&pb.Execution{Interruption: &pb.Execution_Stop{Stop: &pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED}}}),
			executed(&pb.Execution{Interruption: &pb.Execution_Request{Request: request}}),
		}).Draw(w.t, "setback")
	}
	return seen.good(seen.GetJob().GetKind())
}

func (w *witness) finishJob() {
	in := machine.Finished{Job: mostlyLast(w.t, w.jobs)}
	w.story.trees++
	seen := &story{Record: runs.ForJob(w.Record, in.Job.GetId()), trees: w.story.trees}
	in.Result = w.result(seen)
	if seen.GetJob().GetKind() == pb.JobKind_JOB_KIND_VERIFY {
		outcome := in.Result.GetJudgement().GetVerdict().GetOutcome()
		w.green[seen.GetRun().GetDiff().GetTree()] = outcome == pb.Outcome_OUTCOME_PASSED
		w.patched[seen.GetRun().GetDiff().GetTree()] = w.patching
	}
	w.must(in)
}

func (w *witness) answerGate() {
	answers := slices.Repeat([]pb.Answer{pb.Answer_ANSWER_APPROVE}, 6)
	answers = append(answers, pb.Answer_ANSWER_REVISE, pb.Answer_ANSWER_REVISE, pb.Answer_ANSWER_REJECT)
	in := machine.Answer{ApprovalID: mostlyLast(w.t, w.approvals), Answer: rapid.SampledFrom(answers).Draw(w.t, "answer")}
	shown, plan := w.GetRun().GetApproval(), runs.Plan(w.GetRun())
	if in.ApprovalID == shown.GetId() && in.Answer == pb.Answer_ANSWER_APPROVE {
		switch shown.GetGate() {
		case pb.Gate_GATE_PLAN:
			if rapid.Bool().Draw(w.t, "edit") {
				plan = &pb.Plan{Number: plan.GetNumber(), Steps: []*pb.Step{{Paths: []string{"edited"}}}}
				in.Edited = plan
			}
			w.plans[plan.GetNumber()] = true
			w.paths = append(w.paths, plan.GetSteps()[0].GetPaths()...)
		case pb.Gate_GATE_PATHS:
			w.paths = append(w.paths, shown.GetRequest().GetPaths()...)
		default:
			w.trees[shown.GetDigest()] = true
		}
	}
	in.KeepPlan = in.Answer == pb.Answer_ANSWER_REVISE && rapid.Bool().Draw(w.t, "keep the plan")
	_ = w.try(in) // a refusal is a fine answer to a stale input
}

// correct sends a patch, or goes back to a revision that may not exist or may have failed.
func (w *witness) correct() {
	correction, before := w.correction(), w.Record
	if rapid.IntRange(0, 5).Draw(w.t, "stale") == 5 {
		correction.ApprovalID = rapid.SampledFrom(w.approvals).Draw(w.t, "approval")
	}
	if rapid.Bool().Draw(w.t, "go back") {
		number := rapid.Uint32Range(1, uint32(len(w.judged))+1).Draw(w.t, "revision")
		_ = w.try(machine.Restore{Correction: correction, Revision: number, Then: w.judged[number]})
		if w.Record != before {
			require.True(w.t, w.green[w.GetRun().GetDiff().GetTree()], "a revision that did not pass is chosen")
			w.patching = w.patched[w.GetRun().GetDiff().GetTree()]
		}
		return
	}
	patch := w.patch(fmt.Sprint("patched", w.GetJobs()))
	patch.Correction = correction
	_ = w.try(patch)
	if w.Record != before {
		w.paths = append(w.paths, patch.Paths...)
		w.patching = true
	}
}

// checkRevision notes where the newest revision is stored, and tries the approval of the patch's own author.
func (w *witness) checkRevision() {
	run := w.GetRun()
	number := uint32(len(run.GetRevisions()))
	atGate := run.GetApproval().GetGate() == pb.Gate_GATE_DIFF
	if number > 0 && (w.judged[number] == nil || atGate) {
		require.True(w.t, runs.Holds(run, runs.Revision(run, number)), "no stored state holds a revision")
		w.judged[number] = w.Record
	}
	if atGate {
		own := machine.Answer{ApprovalID: run.GetApproval().GetId(), Answer: pb.Answer_ANSWER_APPROVE, Barred: "ann"}
		_, err := machine.Decide(w.Record, own, run.GetUpdateTime().AsTime())
		require.Equal(w.t, w.patching, errors.Is(err, machine.ErrOwnPatch), "whose patch is in the diff")
	}
}

func (w *witness) step() {
	before := w.GetRun()
	if jobs := runs.Jobs(w.Record); len(jobs) > 0 {
		w.jobs = append(w.jobs, rapid.SampledFrom(jobs).Draw(w.t, "job"))
	}
	if id := before.GetApproval().GetId(); id != "" {
		w.approvals = append(w.approvals, id)
	}
	switch n := rapid.IntRange(0, 99).Draw(w.t, "input"); {
	case n%3 == 1 && before.GetDiff() != nil && runs.Waiting(before), n == 50:
		w.correct()
	case n == 77:
		_ = w.try(machine.Cancel{})
	case n%10 == 9:
		_ = w.try(machine.Continue{})
	case n%4 == 3:
		w.answerGate()
	default:
		w.finishJob()
	}

	w.checkRevision()
	run := w.GetRun()
	require.Subset(w.t, w.paths, []string(tree.ScopeOf(run)), "only approved paths may change")
	if w.GetJob().GetKind() == pb.JobKind_JOB_KIND_EXECUTE || len(w.GetLanes()) > 0 {
		require.True(w.t, w.plans[runs.Plan(run).GetNumber()], "an unapproved plan is executed")
	}
	if w.GetJob().GetKind() == pb.JobKind_JOB_KIND_DELIVER || run.GetBranch() != "" {
		require.True(w.t, w.trees[run.GetDiff().GetTree()], "an unapproved diff is delivered")
		require.True(w.t, w.green[run.GetDiff().GetTree()], "a diff that did not pass is delivered")
		newest := run.GetRevisions()[len(run.GetRevisions())-1]
		require.Equal(w.t, run.GetDiff().GetTree(), newest.GetTree(), "what is delivered is not the newest revision")
	}
	require.Equal(w.t, runs.Working(run), len(runs.Jobs(w.Record)) > 0, "a run has a job unless it waits or has ended")
	if runs.Final(before) {
		require.Equal(w.t, before.GetState(), run.GetState())
	}
}

func TestNoOrderOfInputsPassesAGateUnapproved(t *testing.T) {
	testbed.Seed(t, 1000)
	ends := map[pb.RunState]int{}
	rapid.Check(t, func(t *rapid.T) {
		attempts := func(spec *pb.RunSpec) { spec.Attempts = rapid.Uint32Range(1, 3).Draw(t, "attempts") }
		w := &witness{
			story:     begin(t, attempts),
			t:         t,
			plans:     map[uint32]bool{},
			trees:     map[string]bool{},
			green:     map[string]bool{},
			judged:    map[uint32]*pb.Record{},
			patched:   map[string]bool{},
			approvals: []string{"none"},
		}
		for n, afterEnd := 0, 0; n < 80 && afterEnd < 4; n++ {
			w.step()
			if runs.Final(w.GetRun()) {
				afterEnd++
			}
		}
		ends[w.GetRun().GetState()]++
	})
	for _, state := range runs.FinalStates {
		require.NotZero(t, ends[state], "no drawn run ends as %s: %v", state, ends)
	}
}
