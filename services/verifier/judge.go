package verifier

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/harness"
	"github.com/greenlight/greenlight/services/verifier/report"
)

// A hearing is all that a verdict rests on. It does no I/O: a pass that it lacks goes into wanted.
type hearing struct {
	spec    *pb.RunSpec
	changes []*pb.Change
	split   harness.Split
	passes  map[pb.Purpose]*pass
	// wanted are change sets to run the checks on. If there are any, the verdict is not final.
	wanted map[pb.Purpose][]*pb.Change
}

func (h *hearing) baseline() *pass { return h.passes[pb.Purpose_PURPOSE_BASELINE] }

// on gives the pass on a change set, or asks for it and gives nil.
func (h *hearing) on(purpose pb.Purpose, changes []*pb.Change) *pass {
	if len(changes) == 0 && purpose != pb.Purpose_PURPOSE_RERUN {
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
	if c.regressed {
		rerun := h.on(pb.Purpose_PURPOSE_RERUN, h.changes)
		if rerun == nil {
			return nil
		}
		work = withRerun(h.spec, h.baseline(), work, rerun)
		c = compare(h.spec, h.baseline(), work)
	}
	verdict := &pb.Verdict{Checks: work.CheckRun, Tests: groups(c), Outcome: pb.Outcome_OUTCOME_FAILED}
	if len(c.faults) == 0 {
		c.faults = unmet(h.spec, work)
	}
	if verdict.Summary = strings.Join(c.faults, "; "); len(c.faults) == 0 {
		h.judgeGreen(verdict, work, c)
	}
	if work.GetImage() != "" {
		verdict.Summary += ", on " + work.GetImage()
	}
	return verdict
}

// judgeGreen asks, of checks that pass, whether they still mean what they did.
func (h *hearing) judgeGreen(verdict *pb.Verdict, work *pass, c *comparison) {
	verdict.Evidence = h.evidence(work, c)
	if names := c.groups[flaky]; len(names) > 0 {
		verdict.Risks = append(verdict.Risks, "failed once and passed once: "+runs.Some(names))
	}
	if names := c.groups[addedSkipped]; len(names) > 0 {
		verdict.Risks = append(verdict.Risks, "new tests skip themselves: "+runs.Some(names))
	}
	// Without a part in the tests, the work is its own restored form.
	restored := c
	if h.split.Touched() {
		asBefore := h.on(pb.Purpose_PURPOSE_RESTORED, h.split.Restored)
		if asBefore == nil {
			return
		}
		verdict.Restored, restored = asBefore.CheckRun, h.compareRestored(work, asBefore, c)
	}
	gone := func(names []string) string {
		return fmt.Sprintf("%s of the baseline no longer ran: %s", runs.Count(len(names), "test"), runs.Some(names))
	}
	parts := runs.Some(slices.Concat(h.split.Settings, h.split.Tests))
	switch verdict.Outcome = pb.Outcome_OUTCOME_CHANGED_TESTS; {
	case restored.dodged && len(restored.faults) == 0: // the code itself keeps tests from running
		verdict.Outcome, verdict.Summary = pb.Outcome_OUTCOME_FAILED, "the checks exit 0, but "+gone(restored.lost())
	case len(restored.faults) > 0:
		verdict.Summary = fmt.Sprintf("passes only with the changes to %s; with those put back, %s", parts, strings.Join(restored.faults, "; "))
	case len(c.lost()) > 0:
		verdict.Summary = "the checks pass, but " + gone(c.lost())
	case len(restored.lost()) > 0:
		verdict.Summary = fmt.Sprintf("with %s put back, %s", parts, gone(restored.lost()))
	default:
		verdict.Outcome = pb.Outcome_OUTCOME_PASSED
		verdict.Summary = fmt.Sprintf("`%s` passed in a clean sandbox", strings.Join(h.spec.GetChecks(), "`, `"))
		if n := len(c.groups[tolerated]); n > 0 {
			verdict.Summary += ", but for " + runs.Count(n, "known failure")
		}
	}
}

// compareRestored leaves out what says nothing against the work: tests that were seen to be
// flaky, and a check that was red only because it had no tests until the change brought some.
func (h *hearing) compareRestored(work, restored *pass, c *comparison) *comparison {
	spec, baseline, now := proto.CloneOf(h.spec), &pass{}, &pass{CheckRun: restored.CheckRun}
	spec.Checks, spec.KnownFailures = nil, append(spec.GetKnownFailures(), c.groups[flaky]...)
	for i, command := range h.spec.GetChecks() {
		before := h.baseline().check(i)
		if !before.passed() && len(before.tests) == 0 && len(restored.check(i).tests) == 0 && work.check(i).ran() > 0 && len(h.split.Settings) == 0 {
			continue
		}
		spec.Checks, baseline.checks, now.checks = append(spec.Checks, command), append(baseline.checks, before), append(now.checks, restored.check(i))
	}
	return compare(spec, baseline, now)
}

// evidence says what failed without the change and passes with it.
func (h *hearing) evidence(work *pass, c *comparison) string {
	shown, idle := slices.Clone(c.groups[fixed]), []string(nil)
	if len(shown) > 1 { // they are named just above
		shown = []string{fmt.Sprintf("the %d fixed tests", len(shown))}
	}
	if len(c.groups[added]) > 0 && len(h.split.Tests) > 0 {
		without := work
		if !slices.EqualFunc(h.split.OnlyTests, h.changes, tree.Same) {
			without = h.on(pb.Purpose_PURPOSE_NEW_TESTS, h.split.OnlyTests)
		}
		failedBefore, passedBefore := h.sortNewTests(work, without)
		shown, idle = append(shown, failedBefore...), passedBefore
	}
	var findings, unread []string
	if len(shown) > 0 {
		findings = append(findings, "failed before, passes now: "+runs.Some(shown))
	}
	for i, now := range work.checks {
		if len(now.tests) == 0 {
			unread = append(unread, "`"+now.GetCommand()+"`")
			if !h.baseline().check(i).passed() {
				findings = append(findings, fmt.Sprintf("`%s` failed before, passes now", now.GetCommand()))
			}
		}
	}
	if len(findings) == 0 {
		findings = []string{"no evidence: nothing failed before the change and passes after it"}
	}
	if len(idle) > 0 {
		findings = append(findings, "new tests that pass without the change too: "+runs.Some(idle))
	}
	if len(unread) > 0 {
		findings = append(findings, fmt.Sprintf("weaker for %s, which named no tests, so only the exit code counts", strings.Join(unread, ", ")))
	}
	return strings.Join(findings, "; ")
}

// sortNewTests tells the new tests by how they fare without the change. One that cannot even load there fails.
func (h *hearing) sortNewTests(work, without *pass) (failed, passed []string) {
	for i, now := range work.checks {
		before := without.check(i)
		for _, test := range now.tests {
			switch was := before.status[test.Name]; {
			case test.Status != report.Passed || h.baseline().check(i).status[test.Name] != 0 || before.CheckResult == nil:
			case was == report.Passed:
				passed = append(passed, test.Name)
			case was == report.Failed || was == 0 && !before.passed():
				failed = append(failed, test.Name)
			}
		}
	}
	return failed, passed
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
