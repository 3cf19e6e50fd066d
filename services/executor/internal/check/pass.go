package check

import (
	"context"
	"errors"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// A pass is one run of all the checks, in one sandbox.
type pass struct {
	work    *queue.Work
	factory environment.Factory
	session *environment.Session
	// egress is set while the pass runs.
	egress *environment.Egress
}

// run runs the checks in order, and fills in checks. With a wait, it gives up once they have taken that long.
func (p *pass) run(ctx context.Context, checks *pb.CheckRun, wait time.Duration) error {
	spec := p.work.Run().GetSpec()
	if len(spec.GetChecks()) > 0 {
		if err := p.factory.Commit(ctx, p.session); err != nil {
			return err
		}
	}
	p.egress = p.factory.Egress(ctx, spec.GetAllowHosts())
	defer p.egress.Close()
	p.egress.Attach(p.session.Box)
	p.noteImages(checks)

	limit := spec.GetLimits().GetCheckTimeout().AsDuration()
	remaining := wait
	for i, command := range spec.GetChecks() {
		if errors.Is(p.session.Err(), sandbox.ErrMemory) { // in the check before
			if err := p.reopen(ctx); err != nil {
				return err
			}
			defer p.session.Close()
		}
		if err := p.session.RestartServices(ctx); err != nil {
			return err
		}
		if p.session.Services != nil {
			checks.ServiceImages = p.session.Services.Images()
		}
		timeout := limit
		if wait > 0 {
			timeout = min(limit, max(remaining, time.Second))
		}
		p.work.Journal.Note(ctx, "running "+command, true)
		result, err := p.runOnChange(ctx, command, timeout)
		if errors.Is(err, sandbox.ErrMemory) {
			result, err = environment.ResultOf(command, sandbox.KilledWhole()), nil
		}
		if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
			return environment.SetupErrorf("the check `%s` cannot start: %v", command, refusal)
		}
		if err != nil {
			return err
		}
		remaining -= result.GetDuration().AsDuration()
		checks.Results = append(checks.Results, result)
		checks.CutShort = result.GetTimedOut() && timeout < limit
		if checks.GetCutShort() || checks.GetPurpose() == pb.Purpose_PURPOSE_WORK && p.regressed(i, result) {
			break
		}
	}
	return nil
}

// reopen replaces a sandbox that was killed. The caller must close the new one.
func (p *pass) reopen(ctx context.Context) error {
	p.session.Close()
	session, err := p.factory.OpenForChecks(ctx)
	if err != nil {
		return err
	}
	p.egress.Attach(session.Box)
	p.session = session
	return nil
}

// noteImages says in checks what the sandbox was made from.
func (p *pass) noteImages(checks *pb.CheckRun) {
	checks.PreparedImage = p.session.Image
	checks.BaseImage = p.session.BaseImage
	checks.SetupHosts = p.session.SetupHosts()
}

// regressed reports whether a check that passed at the baseline has failed for sure, so that the later ones need not run.
func (p *pass) regressed(i int, result *pb.CheckResult) bool {
	run := p.work.Run()
	before := run.GetBaseline().GetResults()
	passedBefore := i < len(before) && runs.Passed(before[i])
	mayBeExcused := len(run.GetSpec().GetKnownFailures()) > 0
	return passedBefore && !runs.Passed(result) && !mayBeExcused
}
