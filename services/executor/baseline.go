package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// checkRules goes up whenever the same check could give another result, so that no baseline is reused across that.
const checkRules = 2

// exitNotFound is the shell's exit code for a program that it cannot find.
const exitNotFound = 127

// prepare runs setup, and as much of the baseline as a plan should wait for.
func (e Executor) prepare(ctx context.Context, work *queue.Work, base *tree.Archive) (*pb.JobResult, error) {
	wait := e.BaselineWait
	if work.Run().GetSpec().GetKind() == pb.RunKind_RUN_KIND_TRIAL {
		wait = 0
	}
	baseline, err := e.baseline(ctx, work, base, wait)
	for _, result := range baseline.GetResults() {
		if program := missingProgram(result); program != "" {
			return nil, queue.Stop(pb.Cause_CAUSE_SETUP, "the check `%s` cannot run, as the sandbox has no %s; "+
				"install it with --setup, or choose another --image", result.GetCommand(), program)
		}
	}
	return checked(baseline), err
}

// baseline runs the checks on the base, in the user's own environment whatever plans have made of it.
// The outcome is kept for other runs on the same prepared image.
func (e Executor) baseline(ctx context.Context, work *queue.Work, base *tree.Archive, wait time.Duration) (_ *pb.CheckRun, err error) {
	defer func() {
		if failure, ok := errors.AsType[setupError](err); ok {
			err = failure.stop()
		}
	}()
	f := e.factory(work, tree.NewView(base, nil))
	spec := work.Run().GetSpec()
	f.environment = spec.GetEnvironment()
	sess, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	defer sess.Close()

	checks := &pb.CheckRun{Purpose: pb.Purpose_PURPOSE_BASELINE, Image: runs.ImageName(f.environment)}
	keyed := &pb.RunSpec{Environment: f.environment, Checks: spec.GetChecks(), AllowHosts: spec.GetAllowHosts()}
	shape, _ := proto.MarshalOptions{Deterministic: true}.Marshal(keyed)
	key := fmt.Sprintf("baseline %d %s %d %q %q", checkRules, sess.Image, sess.Memory, sess.Env, shape)
	shared := sess.Image != "" && len(spec.GetChecks()) > 0 && spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL
	// A test may have failed by chance. Only a failure that this run saw can excuse one.
	excuses := slices.Contains(spec.GetKnownFailures(), runs.AlreadyRed)
	if shared && !excuses && work.Bus.Recall(ctx, sourceScope(work.Run()), key, checks) == nil {
		work.Journal.Note(ctx, "the baseline is known from an earlier run", false)
		checks.BaseImage = sess.BaseImage // that run may have known it by another name
		return checks, nil
	}
	if err := f.runChecks(ctx, sess, checks, wait); err != nil {
		return nil, err
	}
	if shared && !slices.ContainsFunc(checks.GetResults(), cutOff) {
		err = work.Bus.Remember(ctx, sourceScope(work.Run()), key, checks)
	}
	return checks, err
}

func cutOff(result *pb.CheckResult) bool { return result.GetTimedOut() || result.GetOutOfMemory() }

// sourceScope holds what a tenant's runs on one source share.
func sourceScope(run *pb.Run) string {
	return cmp.Or(run.GetSource().GetArchive().GetScope(), run.GetId())
}

// missingProgram is the program that a check, or one of its lines or stages, starts with, if the shell could not find it.
// One with a path is the repository's own, and the task may be to write it.
func missingProgram(result *pb.CheckResult) string {
	whole := &pb.FailedPart{Command: result.GetCommand(), ExitCode: result.GetExitCode()}
	for _, part := range append([]*pb.FailedPart{whole}, result.GetFailedParts()...) {
		program, _, _ := strings.Cut(strings.TrimSpace(part.GetCommand()), " ")
		said := result.GetOutput()
		notFound := strings.Contains(said, " "+program+": command not found") || strings.Contains(said, " "+program+": not found")
		if part.GetExitCode() == exitNotFound && notFound && !strings.Contains(program, "/") {
			return program
		}
	}
	return ""
}
