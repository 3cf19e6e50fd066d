package prove

import (
	"context"
	"slices"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

const (
	// slowChecks is how long the checks must take for it to pay to run a few tests first.
	slowChecks = 3 * time.Second
	// quickRun is how long a run may take for a test's first failure to be confirmed in quickRounds, and not in one.
	quickRun    = time.Second
	quickRounds = 3
	// maxDoubts is how often a mutant is tried anew after a failure that could not be confirmed.
	maxDoubts = 4
)

// A judge tells what the tests make of a mutant. It trusts no failure until that has come again, and has gone with the mutant.
// So neither a flaky test, nor a stale cache, nor what an earlier run left behind can pass for proof.
type judge struct {
	plan  *workerv1.ProofPlan
	bench *bench

	// selects is set while runs of only some tests are worth making, and have not misled.
	selects bool
	// fresh is set once the tests have failed on the work itself in a used sandbox. Each run then gets a new one.
	fresh bool
	// reusable is set once they have passed on it there.
	reusable bool
	// unsteady are the tests that have both passed and failed on the same files, and witnesses those that have caught a mutant.
	unsteady  map[string]bool
	witnesses []string
	// copied tells, of the files that setup read and that have been probed, whether the tests see only setup's copy.
	copied map[string]bool
}

func newJudge(plan *workerv1.ProofPlan, b *bench) *judge {
	j := &judge{plan: plan, bench: b, unsteady: map[string]bool{}, copied: map[string]bool{}}
	j.selects = j.fullTime() >= slowChecks
	return j
}

// fullTime is how long the checks took on the work.
func (j *judge) fullTime() (total time.Duration) {
	for _, check := range j.plan.GetChecks() {
		total += check.GetDuration().AsDuration()
	}
	return total
}

// decide gives the outcome for a file in its mutated form.
func (j *judge) decide(ctx context.Context, file *pb.Change) (*workerv1.Trial, error) {
	for range maxDoubts {
		seen, err := j.search(ctx, file)
		if err != nil {
			return nil, err
		}
		trial := &workerv1.Trial{Outcome: seen.outcome}
		var sure bool
		switch seen.outcome {
		case caught:
			trial.Test, err = j.confirmFailure(ctx, file, seen)
			sure = trial.GetTest() != ""
		case hung:
			sure, err = j.confirmHang(ctx, file, seen)
		case survived:
			sure, err = j.confirmReach(ctx, file)
		default:
			sure, err = j.confirmSandbox(ctx)
		}
		if sure || err != nil {
			return trial, err
		}
	}
	return &workerv1.Trial{Outcome: unclear}, nil
}

// search runs the tests that are likeliest to fail, and then all.
func (j *judge) search(ctx context.Context, file *pb.Change) (*observation, error) {
	likely := slices.Concat(j.plan.GetFirstTests(), j.witnesses)
	if j.selects && len(likely) > 0 {
		seen, err := j.observe(ctx, file, likely)
		if err != nil || seen.outcome == caught || seen.outcome == hung || seen.complete {
			return seen, err
		}
	}
	return j.observe(ctx, file, nil)
}

// confirmFailure gives a test that fails whenever the mutant is there and passes whenever it is not, or else "".
func (j *judge) confirmFailure(ctx context.Context, file *pb.Change, first *observation) (string, error) {
	suspects := first.failed
	var only []string
	if j.selects {
		only = suspects
	}
	rounds := 1
	if first.took < quickRun && !slices.Contains(j.witnesses, suspects[0]) {
		rounds = quickRounds
	}
	for range rounds {
		again, err := j.observe(ctx, file, only)
		if err != nil {
			return "", err
		}
		steady := keep(suspects, func(name string) bool { return slices.Contains(again.failed, name) })
		if len(steady) == 0 {
			sound, err := j.confirmSandbox(ctx)
			if sound {
				j.doubt(suspects, false)
			}
			return "", err
		}
		control, err := j.observe(ctx, nil, only)
		if err != nil {
			return "", err
		}
		suspects = keep(steady, func(name string) bool { return control.passed[name] })
		if len(suspects) == 0 {
			j.doubt(steady, true)
			return "", nil
		}
	}
	if !slices.Contains(j.witnesses, suspects[0]) {
		j.witnesses = append(j.witnesses, suspects[0])
	}
	return suspects[0], nil
}

func keep(names []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !wanted(name) })
}

// doubt gives up the first thing that could explain why a failure was not confirmed.
func (j *judge) doubt(tests []string, failedOnWork bool) {
	switch {
	case j.selects: // a test may depend on those before it
		j.selects = false
	case failedOnWork && !j.fresh:
		j.stopSharing()
	default:
		for _, name := range tests {
			j.unsteady[name] = true
		}
	}
}

// stopSharing gives each later run a new sandbox. The shared one goes first, as a quota may have no room for both.
func (j *judge) stopSharing() {
	j.fresh = true
	j.bench.closeShared()
}

// confirmSandbox reports whether a result can be trusted for the sandbox that it came from. Some checks cannot run twice in one.
func (j *judge) confirmSandbox(ctx context.Context) (bool, error) {
	if j.fresh || j.reusable {
		return true, nil
	}
	control, err := j.observe(ctx, nil, nil)
	if err != nil {
		return false, err
	}
	j.reusable = control.outcome == survived
	if !j.reusable {
		j.stopSharing()
	}
	return j.reusable, nil
}

// confirmHang reports whether the same tests end in good time on the work, and then hang again on the mutant.
func (j *judge) confirmHang(ctx context.Context, file *pb.Change, first *observation) (bool, error) {
	control, err := j.observe(ctx, nil, first.only)
	if err != nil {
		return false, err
	}
	inGoodTime := control.took < first.took/2 || first.outOfMemory
	if control.outcome != survived || !inGoodTime { // the machine or the sandbox is to blame
		j.doubt(nil, true)
		return false, nil
	}
	again, err := j.observe(ctx, file, first.only)
	if err != nil {
		return false, err
	}
	return again.outcome == hung, nil
}

// confirmReach reports whether the tests had the mutant to run. They did not if setup has installed a copy of
// its file, which shows when they pass on nonsense too. Setup then runs again for each mutant of that file.
func (j *judge) confirmReach(ctx context.Context, file *pb.Change) (bool, error) {
	name := file.GetPath()
	_, probed := j.copied[name]
	if probed || j.fresh || !j.bench.setupUsed(name) {
		return true, nil
	}
	nonsense := &pb.Change{Path: name, Mode: file.GetMode(), Content: []byte(")]} no language reads this {[(\n")}
	seen, err := j.observe(ctx, nonsense, nil)
	if err != nil {
		return false, err
	}
	j.copied[name] = seen.outcome == survived
	return !j.copied[name], nil
}
