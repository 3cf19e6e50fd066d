package verifier

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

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

func (e *evaluation) baseline() *pass { return e.passes[pb.Purpose_PURPOSE_BASELINE] }

// on gives the pass on a change set, or asks for it and gives nil.
func (e *evaluation) on(purpose pb.Purpose, changes []*pb.Change) *pass {
	isRerun := purpose == pb.Purpose_PURPOSE_RERUN || purpose == pb.Purpose_PURPOSE_RESTORED_RERUN
	if len(changes) == 0 && !isRerun {
		return e.baseline()
	}
	if e.passes[purpose] == nil {
		if e.wanted == nil {
			e.wanted = map[pb.Purpose][]*pb.Change{}
		}
		e.wanted[purpose] = changes
	}
	return e.passes[purpose]
}

func (e *evaluation) judge() *pb.Verdict {
	if len(e.spec.GetChecks()) == 0 {
		return &pb.Verdict{
			Outcome: pb.Outcome_OUTCOME_UNVERIFIED,
			Summary: "unverified: the run has no checks",
			Risks:   []string{"no check ran on this change"},
		}
	}
	work := e.passes[pb.Purpose_PURPOSE_WORK]
	c := compare(e.spec, e.baseline(), work)
	if c.regressed || c.mayVary {
		rerun := e.on(pb.Purpose_PURPOSE_RERUN, e.changes)
		if rerun == nil {
			return nil
		}
		work = withRerun(e.spec, e.baseline(), work, rerun)
		c = compare(e.spec, e.baseline(), work)
	}
	e.counted = work
	verdict := &pb.Verdict{Checks: work.CheckRun, Tests: groups(c), Outcome: pb.Outcome_OUTCOME_FAILED}
	if len(c.faults) == 0 {
		c.faults = unmet(e.spec, work)
	}
	verdict.Summary = strings.Join(c.faults, "; ")
	if len(c.faults) == 0 {
		e.judgeGreen(verdict, work, c)
	}
	if work.GetImage() != "" {
		verdict.Summary += "; the checks ran on the image " + work.GetImage()
	}
	return verdict
}

// judgeGreen asks, of checks that pass, whether they still mean what they did.
func (e *evaluation) judgeGreen(verdict *pb.Verdict, work *pass, c *comparison) {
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
	gone := func(names []string) string {
		return fmt.Sprintf("%s of the baseline no longer ran: %s", prose.Count(len(names), "test"), runs.Names(names))
	}
	parts := prose.Some(e.split.Parts())
	verdict.Outcome = pb.Outcome_OUTCOME_CHANGED_TESTS
	switch {
	case restored.dodged && len(restored.faults) == 0: // the code itself keeps tests from running
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_FAILED, "the checks exit 0, but "+gone(restored.lost())
	case len(restored.faults) > 0:
		verdict.Summary = fmt.Sprintf("passes only with the changes to %s; with those changes undone and the rest kept, %s",
			parts, strings.Join(restored.faults, "; "))
		if names := restored.groups[stillFailing]; len(names) > 0 && e.split.OnlyAddsTests() {
			verdict.Summary += fmt.Sprintf("; %s failed before the change too, so may be flaky, "+
				"or else the added tests affect the old", runs.Names(names))
		}
		if names := e.split.TestsByFolder(e.spec); len(names) > 0 {
			verdict.Summary += "; if " + prose.Some(names) + " is product code, list it under not_tests in greenlight.yaml"
		}
	case len(c.lost()) > 0:
		verdict.Summary = "the checks pass, but " + gone(c.lost())
	case len(restored.lost()) > 0:
		verdict.Summary = fmt.Sprintf("with the changes to %s undone and the rest kept, %s", parts, gone(restored.lost()))
	default:
		verdict.Outcome = pb.Outcome_OUTCOME_PASSED
		verdict.Summary = fmt.Sprintf("`%s` passed in a clean sandbox", strings.Join(e.spec.GetChecks(), "`, `"))
		if n := len(c.groups[tolerated]); n > 0 {
			verdict.Summary += ", but for " + prose.Count(n, "known failure")
		}
	}
}

// restore holds the work, with the tests as they were, against the baseline. It gives nil while it lacks a pass.
func (e *evaluation) restore(work *pass, c *comparison) (*pb.CheckRun, *comparison) {
	first := e.on(pb.Purpose_PURPOSE_RESTORED, e.split.Restored)
	if first == nil {
		return nil, nil
	}
	restored := e.compareRestored(work, first, c)
	// A test that failed at the baseline gets no second chance if the change has altered tests: it is likely the reason.
	mayBeFlaky := restored.regressed || len(restored.groups[stillFailing]) > 0 && e.split.OnlyAddsTests()
	if !mayBeFlaky && !restored.mayVary {
		return first.CheckRun, restored
	}
	second := e.on(pb.Purpose_PURPOSE_RESTORED_RERUN, e.split.Restored)
	if second == nil {
		return nil, nil
	}
	merged := withRerun(e.spec, e.baseline(), first, second)
	return merged.CheckRun, e.compareRestored(work, merged, c)
}

// compareRestored leaves out what says nothing against the work: tests that were seen to be
// flaky, and a check that was red only because it had no tests until the change brought some.
func (e *evaluation) compareRestored(work, restored *pass, c *comparison) *comparison {
	spec := proto.CloneOf(e.spec)
	spec.Checks = nil
	baseline, now := &pass{}, &pass{CheckRun: restored.CheckRun}
	for i, command := range e.spec.GetChecks() {
		before := e.baseline().check(i)
		redWithoutTests := !before.passed() && len(before.tests) == 0 && len(restored.check(i).tests) == 0
		if redWithoutTests && work.check(i).ran() > 0 && len(e.split.Settings) == 0 {
			continue
		}
		spec.Checks = append(spec.Checks, command)
		baseline.checks = append(baseline.checks, before)
		now.checks = append(now.checks, restored.check(i))
	}
	return compare(spec, baseline, now, c.groups[flaky]...)
}

func groups(c *comparison) (all []*pb.TestGroup) {
	const most = 50
	for _, change := range slices.Sorted(maps.Keys(c.groups)) {
		if names := c.groups[change]; len(names) > 0 {
			all = append(all, &pb.TestGroup{Change: change, Count: uint32(len(names)), Names: names[:min(len(names), most)]})
		}
	}
	return all
}
