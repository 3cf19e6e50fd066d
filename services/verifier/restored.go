package verifier

import (
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// restore holds the work, with the tests as they were, against the baseline. It gives nil while it lacks a pass.
func (e *evaluation) restore(work *pass, c *comparison) (*pb.CheckRun, *comparison) {
	first := e.passOn(pb.Purpose_PURPOSE_RESTORED, e.split.Restored)
	if first == nil {
		return nil, nil
	}
	restored := e.compareRestored(work, first, c)
	// A test that failed at the baseline gets no second chance if the change has altered tests: it is likely the reason.
	mayBeFlaky := restored.regressed || len(restored.groups[stillFailing]) > 0 && e.split.OnlyAddsTests()
	if !mayBeFlaky && !restored.namesMayVary {
		return first.CheckRun, restored
	}
	second := e.passOn(pb.Purpose_PURPOSE_RESTORED_RERUN, e.split.Restored)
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

// restoredDoubts are the risks that only the pass with the tests as they were shows.
func restoredDoubts(restored, work *comparison) (risks []string) {
	const when = "with the tests as they were, "
	if names := except(restored.groups[flaky], work.groups[flaky]); len(names) > 0 {
		risks = append(risks, when+flakyRisk+runs.Names(names))
	}
	if names := except(restored.worse, work.worse); len(names) > 0 {
		risks = append(risks, when+worseRisk+runs.Names(names))
	}
	return risks
}

func except(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
