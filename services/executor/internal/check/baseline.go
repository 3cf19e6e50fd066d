package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
)

// checkRules goes up whenever the same check could give another result, so that no baseline is reused across that.
const checkRules = 2

// Later is a wait that leaves a baseline which is not known to the first check job, where it can run beside the work.
const Later time.Duration = -1

// Baseline runs the checks on the base, in the user's own environment whatever plans have made of it.
// With a wait, it gives up on them after that long. The outcome is kept for other runs on the same prepared image.
func (h Handler) Baseline(ctx context.Context, work *queue.Work, base *tree.Archive, wait time.Duration) (*pb.CheckRun, error) {
	checks, err := h.recallOrRunBaseline(ctx, work, base, wait)
	if failure, setupFailed := errors.AsType[*environment.SetupError](err); setupFailed {
		return nil, failure.Stop()
	}
	if err != nil {
		return nil, err
	}
	return checks, checkPrograms(checks)
}

func (h Handler) recallOrRunBaseline(ctx context.Context, work *queue.Work, base *tree.Archive, wait time.Duration) (*pb.CheckRun, error) {
	spec := work.Run().GetSpec()
	factory := h.Sandboxes.Factory(work, tree.NewView(base, nil))
	factory.Environment = spec.GetEnvironment()
	session, err := factory.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	checks := &pb.CheckRun{Purpose: pb.Purpose_PURPOSE_BASELINE, Image: runs.ImageName(factory.Environment)}
	scope, key := sourceScope(work.Run()), baselineKey(spec, session)
	shared := session.Image != "" && len(spec.GetChecks()) > 0 && spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL
	// A test may have failed by chance. Only a failure that this run saw can excuse one.
	excusesFailures := slices.Contains(spec.GetKnownFailures(), runs.AlreadyRed)
	if shared && !excusesFailures {
		err := work.Bus.Recall(ctx, scope, key, checks)
		if err == nil {
			work.Journal.Note(ctx, "the baseline is known from an earlier run", false)
			checks.BaseImage = session.BaseImage // that run may have known it by another name
			return checks, nil
		}
	}
	p := pass{work: work, factory: factory, session: session}
	if wait == Later && shared {
		p.noteImages(checks)
		checks.CutShort = true
		return checks, nil
	}
	if err := p.run(ctx, checks, wait); err != nil {
		return nil, err
	}
	if shared && !slices.ContainsFunc(checks.GetResults(), cutOff) {
		return checks, work.Bus.Remember(ctx, scope, key, checks)
	}
	return checks, nil
}

// baselineKey holds all that could change the result of the checks on one source.
func baselineKey(spec *pb.RunSpec, session *environment.Session) string {
	relevant := &pb.RunSpec{Environment: spec.GetEnvironment(), Checks: spec.GetChecks(), AllowHosts: spec.GetAllowHosts()}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(relevant)
	return fmt.Sprintf("baseline %d %s %d %q %q", checkRules, session.Image, session.Memory, session.Env, encoded)
}

func cutOff(result *pb.CheckResult) bool { return result.GetTimedOut() || result.GetOutOfMemory() }

// sourceScope holds what a tenant's runs on one source share.
func sourceScope(run *pb.Run) string {
	return cmp.Or(run.GetSource().GetArchive().GetScope(), run.GetId())
}
