package prove

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/executor/internal/check"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
)

// A check hangs if it takes hangFactor times as long as it did on the work, and hangMargin more.
const (
	hangFactor = 3
	hangMargin = 10 * time.Second
)

// builds matches a check that makes what later ones run.
var builds = regexp.MustCompile(`\b(build|compile|tsc|javac|make|install|generate)\b`)

// An observation is what one run of the checks showed. It is not confirmed.
type observation struct {
	outcome workerv1.TrialOutcome
	// only are the tests that were asked for, or nil for all. complete is set if all passed, whatever was asked.
	only     []string
	complete bool
	// failed are the tests that speak against the files. A check that names no tests stands as one.
	failed      []string
	passed      map[string]bool
	took        time.Duration
	outOfMemory bool
}

// observe runs the checks up to the first that does not pass, with one file in another form, or on the work itself if that is nil.
func (j *judge) observe(ctx context.Context, file *pb.Change, only []string) (*observation, error) {
	seen := &observation{outcome: survived, only: only, complete: true, passed: map[string]bool{}}
	fresh := j.fresh || j.copied[file.GetPath()]
	box, err := j.bench.prepare(ctx, file, fresh)
	if _, setupFailed := errors.AsType[*environment.SetupError](err); setupFailed && file != nil && j.bench.opened {
		return &observation{outcome: unviable}, nil
	}
	if err != nil {
		return nil, err
	}
	defer box.release()

	anyNamed := slices.ContainsFunc(j.plan.GetChecks(), namesTests)
	for _, planned := range j.plan.GetChecks() {
		// A test that fails anyway would stop the rest.
		stopEarly := !planned.GetHasFailures() && len(j.unsteady) == 0 && only == nil
		result, err := box.run(ctx, check.Command{
			Shell:   planned.GetCommand(),
			Env:     hooks.Select(planned.GetCommand(), only, stopEarly),
			Timeout: hangFactor*planned.GetDuration().AsDuration() + hangMargin,
		})
		if err != nil {
			return nil, err
		}
		seen.took += result.Took
		seen.outOfMemory = result.Exit.GetOutOfMemory()
		switch {
		case anyNamed && !namesTests(planned):
			if spoilsTests(planned, result) {
				seen.outcome = unviable
			}
		case result.Exit.GetTimedOut() || result.Exit.GetOutOfMemory():
			seen.outcome = hung
		case namesTests(planned):
			seen.readTests(planned, result, j.unsteady)
		default:
			seen.readExit(planned, result, j.unsteady)
		}
		if seen.outcome != survived {
			seen.complete = false
			break
		}
	}
	return seen, nil
}

// spoilsTests reports whether, after a check that is not the tests, their result would say nothing of the files.
// They would run on an earlier build, or in a pod that has been killed for memory.
func spoilsTests(planned *workerv1.ProofCheck, result *check.Capture) bool {
	failedBuild := failed(result) && builds.MatchString(planned.GetCommand())
	return failedBuild || result.Exit.GetOutOfMemory()
}

func failed(result *check.Capture) bool { return result.Exit.GetCode() != 0 }

func namesTests(planned *workerv1.ProofCheck) bool { return len(planned.GetPassing()) > 0 }
