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

// A hearing is all that a verdict rests on. It does no I/O: a pass that it lacks goes into wanted.
type hearing struct {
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

func (h *hearing) baseline() *pass { return h.passes[pb.Purpose_PURPOSE_BASELINE] }

// on gives the pass on a change set, or asks for it and gives nil.
func (h *hearing) on(purpose pb.Purpose, changes []*pb.Change) *pass {
	isRerun := purpose == pb.Purpose_PURPOSE_RERUN || purpose == pb.Purpose_PURPOSE_RESTORED_RERUN
	if len(changes) == 0 && !isRerun {
		return h.baseline()
	}
	if h.passes[purpose] == nil {
		if h.wanted == nil {
			h.wanted = map[pb.Purpose][]*pb.Change{}
		}
		h.wanted[purpose] = changes
	}
	return h.passes[purpose]
}

func (h *hearing) judge() *pb.Verdict {
	if len(h.spec.GetChecks()) == 0 {
		return &pb.Verdict{Outcome: pb.Outcome_OUTCOME_UNVERIFIED, Summary: "unverified: the run has no checks", Risks: []string{"no check ran on this change"}}
	}
	work := h.passes[pb.Purpose_PURPOSE_WORK]
	c := compare(h.spec, h.baseline(), work)
	if c.regressed || c.mayVary {
		rerun := h.on(pb.Purpose_PURPOSE_RERUN, h.changes)
		if rerun == nil {
			return nil
		}
		work = withRerun(h.spec, h.baseline(), work, rerun)
		c = compare(h.spec, h.baseline(), work)
	}
	h.counted = work
	verdict := &pb.Verdict{Checks: work.CheckRun, Tests: groups(c), Outcome: pb.Outcome_OUTCOME_FAILED}
	if len(c.faults) == 0 {
		c.faults = unmet(h.spec, work)
	}
	if verdict.Summary = strings.Join(c.faults, "; "); len(c.faults) == 0 {
		h.judgeGreen(verdict, work, c)
	}
	if work.GetImage() != "" {
		verdict.Summary += "; the checks ran on the image " + work.GetImage()
	}
	return verdict
}

// judgeGreen asks, of checks that pass, whether they still mean what they did.
func (h *hearing) judgeGreen(verdict *pb.Verdict, work *pass, c *comparison) {
	verdict.Proof, verdict.Risks = h.evidence(work, c), h.doubts(work, c)
	// Without a part in the tests, the work is its own restored form.
	restored := c
	if h.split.Touched() {
		verdict.Restored, restored = h.restore(work, c)
		if restored == nil {
			return
		}
		verdict.Risks = append(verdict.Risks, restoredDoubts(restored, c)...)
	}
	gone := func(names []string) string {
		return fmt.Sprintf("%s of the baseline no longer ran: %s", prose.Count(len(names), "test"), runs.Names(names))
	}
	parts := prose.Some(h.split.Parts())
	verdict.Outcome = pb.Outcome_OUTCOME_CHANGED_TESTS
	switch {
	case restored.dodged && len(restored.faults) == 0: // the code itself keeps tests from running
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_FAILED, "the checks exit 0, but "+gone(restored.lost())
	case len(restored.faults) > 0:
		verdict.Summary = fmt.Sprintf("passes only with the changes to %s; with those changes undone and the rest kept, %s", parts, strings.Join(restored.faults, "; "))
		if names := restored.groups[stillFailing]; len(names) > 0 && h.split.OnlyAddsTests() {
			verdict.Summary += fmt.Sprintf("; %s failed before the change too, so may be flaky, or else the added tests affect the old", runs.Names(names))
		}
		if names := h.split.TestsByFolder(h.spec); len(names) > 0 {
			verdict.Summary += "; if " + prose.Some(names) + " is product code, list it under not_tests in greenlight.yaml"
		}
	case len(c.lost()) > 0:
		verdict.Summary = "the checks pass, but " + gone(c.lost())
	case len(restored.lost()) > 0:
		verdict.Summary = fmt.Sprintf("with the changes to %s undone and the rest kept, %s", parts, gone(restored.lost()))
	default:
		verdict.Outcome = pb.Outcome_OUTCOME_PASSED
		verdict.Summary = fmt.Sprintf("`%s` passed in a clean sandbox", strings.Join(h.spec.GetChecks(), "`, `"))
		if n := len(c.groups[tolerated]); n > 0 {
			verdict.Summary += ", but for " + prose.Count(n, "known failure")
		}
	}
}

// restore holds the work, with the tests as they were, against the baseline. It gives nil while it lacks a pass.
func (h *hearing) restore(work *pass, c *comparison) (*pb.CheckRun, *comparison) {
	first := h.on(pb.Purpose_PURPOSE_RESTORED, h.split.Restored)
	if first == nil {
		return nil, nil
	}
	restored := h.compareRestored(work, first, c)
	// A test that failed at the baseline gets no second chance if the change has altered tests: it is likely the reason.
	mayBeFlaky := restored.regressed || len(restored.groups[stillFailing]) > 0 && h.split.OnlyAddsTests()
	if !mayBeFlaky && !restored.mayVary {
		return first.CheckRun, restored
	}
	second := h.on(pb.Purpose_PURPOSE_RESTORED_RERUN, h.split.Restored)
	if second == nil {
		return nil, nil
	}
	merged := withRerun(h.spec, h.baseline(), first, second)
	return merged.CheckRun, h.compareRestored(work, merged, c)
}

// compareRestored leaves out what says nothing against the work: tests that were seen to be
// flaky, and a check that was red only because it had no tests until the change brought some.
func (h *hearing) compareRestored(work, restored *pass, c *comparison) *comparison {
	spec, baseline, now := proto.CloneOf(h.spec), &pass{}, &pass{CheckRun: restored.CheckRun}
	spec.Checks = nil
	for i, command := range h.spec.GetChecks() {
		before := h.baseline().check(i)
		if !before.passed() && len(before.tests) == 0 && len(restored.check(i).tests) == 0 && work.check(i).ran() > 0 && len(h.split.Settings) == 0 {
			continue
		}
		spec.Checks, baseline.checks, now.checks = append(spec.Checks, command), append(baseline.checks, before), append(now.checks, restored.check(i))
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
