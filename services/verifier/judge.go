package verifier

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/internal/harness"
)

// An evaluation is all that a verdict rests on. It does no I/O: a pass that it lacks goes into wanted.
type evaluation struct {
	spec    *pb.RunSpec
	changes []*pb.Change
	split   harness.Split
	// base has the scripts that the checks call.
	base   *tree.View
	passes map[pb.Purpose]*pass
	// wanted are change sets to run the checks on. If there are any, the verdict is not final.
	wanted map[pb.Purpose][]*pb.Change
	// counted is the pass on the work as the verdict counts it, with any rerun merged in.
	counted *pass
}

func newEvaluation(ctx context.Context, spec *pb.RunSpec, view *tree.View) (*evaluation, error) {
	split, err := harness.Divide(ctx, view, spec)
	if err != nil {
		return nil, err
	}
	return &evaluation{
		spec:    spec,
		changes: view.Changes(),
		split:   split,
		base:    tree.NewView(view.Base, nil),
		passes:  map[pb.Purpose]*pass{},
		wanted:  map[pb.Purpose][]*pb.Change{},
	}, nil
}

func (e *evaluation) baseline() *pass { return e.passes[pb.Purpose_PURPOSE_BASELINE] }

// work is the first pass on the change as it is.
func (e *evaluation) work() *pass { return e.passes[pb.Purpose_PURPOSE_WORK] }

func (e *evaluation) changedPaths() (paths []string) {
	for _, change := range e.changes {
		paths = append(paths, change.GetPath())
	}
	return paths
}

// passOn gives the pass on a change set, or asks for it and gives nil.
func (e *evaluation) passOn(purpose pb.Purpose, changes []*pb.Change) *pass {
	isRerun := purpose == pb.Purpose_PURPOSE_RERUN || purpose == pb.Purpose_PURPOSE_RESTORED_RERUN
	if len(changes) == 0 && !isRerun {
		return e.baseline()
	}
	if e.passes[purpose] == nil {
		e.wanted[purpose] = changes
	}
	return e.passes[purpose]
}

// judge gives the verdict. That is nil, or incomplete, if it has added to wanted.
func (e *evaluation) judge() *pb.Verdict {
	if len(e.spec.GetChecks()) == 0 {
		return &pb.Verdict{
			Outcome: pb.Outcome_OUTCOME_UNVERIFIED,
			Summary: "unverified: the run has no checks",
			Risks:   []string{"no check ran on this change"},
		}
	}
	work := e.work()
	c := compare(e.spec, e.baseline(), work)
	if c.regressed || c.namesMayVary {
		rerun := e.passOn(pb.Purpose_PURPOSE_RERUN, e.changes)
		if rerun == nil {
			return nil
		}
		work = withRerun(e.spec, e.baseline(), work, rerun)
		c = compare(e.spec, e.baseline(), work)
	}
	e.counted = work
	verdict := &pb.Verdict{Checks: work.CheckRun, Tests: testGroups(c, work), Outcome: pb.Outcome_OUTCOME_FAILED}
	if len(c.faults) == 0 {
		c.faults = unmetMustPass(e.spec, work)
	}
	verdict.Summary = strings.Join(c.faults, "; ")
	if len(c.faults) == 0 {
		e.judgePassing(verdict, work, c)
	}
	if work.GetImage() != "" {
		verdict.Summary += "; the checks ran on the image " + work.GetImage()
	}
	return verdict
}

// judgePassing asks, of checks that pass, whether they still mean what they did.
func (e *evaluation) judgePassing(verdict *pb.Verdict, work *pass, c *comparison) {
	verdict.Proof = e.evidence(work, c)
	verdict.Risks = e.doubts(work, c)
	// Without a part in the tests, the work is its own restored form.
	restored := c
	if e.split.Touched() {
		verdict.Restored, restored = e.restore(work, c)
		if restored == nil {
			return
		}
		verdict.Risks = append(verdict.Risks, restoredDoubts(restored, c)...)
	}
	verdict.Outcome, verdict.Summary = e.outcome(c, restored)
}

// outcome weighs the comparisons of work whose checks pass: as it is, and with the tests as they were.
func (e *evaluation) outcome(work, restored *comparison) (outcome pb.Outcome, summary string) {
	switch {
	case restored.testsEvaded && len(restored.faults) == 0: // the code itself keeps tests from running
		return pb.Outcome_OUTCOME_FAILED, "the checks exit 0, but " + noLongerRan(restored.lost())
	case len(restored.faults) > 0:
		return pb.Outcome_OUTCOME_CHANGED_TESTS, e.explainRestoredFaults(restored)
	case len(work.lost()) > 0:
		return pb.Outcome_OUTCOME_CHANGED_TESTS, "the checks pass, but " + noLongerRan(work.lost())
	case len(restored.lost()) > 0:
		parts := prose.Some(e.split.Parts())
		summary = fmt.Sprintf("with the changes to %s undone and the rest kept, %s", parts, noLongerRan(restored.lost()))
		return pb.Outcome_OUTCOME_CHANGED_TESTS, summary
	}
	summary = fmt.Sprintf("`%s` passed in a clean sandbox", strings.Join(e.spec.GetChecks(), "`, `"))
	if n := len(work.groups[tolerated]); n > 0 {
		summary += ", but for " + prose.Count(n, "known failure")
	}
	return pb.Outcome_OUTCOME_PASSED, summary
}

func noLongerRan(names []string) string {
	return fmt.Sprintf("%s of the baseline no longer ran: %s", prose.Count(len(names), "test"), runs.Names(names))
}

func (e *evaluation) explainRestoredFaults(restored *comparison) string {
	summary := fmt.Sprintf("passes only with the changes to %s; with those changes undone and the rest kept, %s",
		prose.Some(e.split.Parts()), strings.Join(restored.faults, "; "))
	alreadyRed := restored.groups[stillFailing]
	if len(alreadyRed) > 0 && e.split.OnlyAddsTests() {
		summary += fmt.Sprintf("; %s failed before the change too, so may be flaky, or else the added tests affect the old",
			runs.Names(alreadyRed))
	}
	if names := e.split.TestsByFolder(e.spec); len(names) > 0 {
		summary += "; if " + prose.Some(names) + " is product code, list it under not_tests in greenlight.yaml"
	}
	return summary
}
