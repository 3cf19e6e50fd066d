package executor

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/compound"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

const (
	// maxCheckOutput is how much of each check's output a run's state keeps.
	maxCheckOutput = 8 << 10
	// maxLog bounds a check's whole output, and its JUnit XML.
	maxLog = 32 << 20
)

func checked(all ...*pb.CheckRun) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Checks{Checks: &pb.Checks{Runs: all}}}
}

// check makes the passes that the job orders, each in a sandbox that the model has never touched.
func (e Executor) check(ctx context.Context, work *queue.Work, base *tree.Archive) (*pb.JobResult, error) {
	var all []*pb.CheckRun
	for _, order := range work.Job().GetOrders() {
		var set pb.ChangeSet
		if err := work.Bus.GetMessage(ctx, order.GetChanges(), &set); err != nil {
			return nil, err
		}
		s := e.site(work, tree.NewView(base, set.GetChanges()))
		checks := &pb.CheckRun{Purpose: order.GetPurpose(), Tree: work.Run().GetDiff().GetTree(), Image: runs.ImageName(s.environment)}
		baseImage, err := s.pass(ctx, checks)
		if failure, ok := errors.AsType[setupError](err); ok && len(set.GetChanges()) == 0 && !s.altered() {
			return nil, failure.stop()
		} else if ok {
			checks.SetupFailure = failure.Error()
		} else if err != nil {
			return nil, err
		}
		all = append(all, checks)

		// Setup is not reproducible, so a baseline from another prepared image says little about this one.
		known := work.Run().GetBaseline()
		if order.GetPurpose() == pb.Purpose_PURPOSE_WORK && err == nil && (known.GetCutShort() || baseImage != known.GetPreparedImage() && s.onOwnImage()) {
			baseline, err := e.baseline(ctx, work, base, 0)
			if err != nil {
				return nil, err
			}
			all = append(all, baseline)
		}
	}
	return checked(all...), nil
}

var announcements = map[pb.Purpose]string{
	pb.Purpose_PURPOSE_RERUN:          "running the checks once more, in case a test is flaky or its name varies",
	pb.Purpose_PURPOSE_RESTORED_RERUN: "running the checks once more with the tests as they were, in case one is flaky",
	pb.Purpose_PURPOSE_RESTORED:       "running the checks with the tests and runner settings as they were",
	pb.Purpose_PURPOSE_NEW_TESTS:      "running the new tests without the change",
}

// pass fills in checks, and returns the image that was prepared from the base.
func (s site) pass(ctx context.Context, checks *pb.CheckRun) (string, error) {
	if text := announcements[checks.GetPurpose()]; text != "" {
		s.work.Journal.Note(ctx, text, false)
	}
	r, err := s.open(ctx)
	if err != nil {
		return "", err
	}
	defer r.Close()
	return r.baseImage, s.runChecks(ctx, r, checks, 0)
}

// runChecks runs them in order. With a wait, it gives up once they have taken that long.
func (s site) runChecks(ctx context.Context, r room, checks *pb.CheckRun, wait time.Duration) error {
	spec := s.work.Run().GetSpec()
	if len(spec.GetChecks()) > 0 {
		if err := s.commit(ctx, r.Box, s.files.Changes()); err != nil {
			return err
		}
	}
	way := s.network(ctx, s.work, spec.GetAllowHosts())
	defer way.Close()
	way.attach(r.Box)
	checks.PreparedImage, checks.BaseImage, checks.SetupHosts = r.Image, r.BaseImage, r.inputs.hosts
	limit, hurried := spec.GetLimits().GetCheckTimeout().AsDuration(), wait > 0
	for i, command := range spec.GetChecks() {
		if err := s.startServices(ctx, r); err != nil {
			return err
		}
		if r.Services != nil {
			checks.ServiceImages = r.Services.Images()
		}
		timeout := limit
		if hurried {
			timeout = min(limit, max(wait, time.Second))
		}
		way.note("running "+command, true)
		result, err := s.runCheckOnChange(ctx, r, way, command, timeout)
		if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
			return setupErrorf("the check `%s` cannot start: %v", command, refusal)
		} else if err != nil {
			return err
		}
		wait -= result.GetDuration().AsDuration()
		checks.Results, checks.CutShort = append(checks.Results, result), result.GetTimedOut() && timeout < limit
		if checks.GetCutShort() || checks.GetPurpose() == pb.Purpose_PURPOSE_WORK && s.broke(i, result) {
			break
		}
	}
	return nil
}

// broke reports whether a check that passed at the baseline has failed for sure, so that the later ones need not run.
func (s site) broke(i int, result *pb.CheckResult) bool {
	before := s.work.Run().GetBaseline().GetResults()
	return !runs.Passed(result) && i < len(before) && runs.Passed(before[i]) && len(s.work.Run().GetSpec().GetKnownFailures()) == 0
}

// runCheck stores all that the check printed and reported, for the verifier to read.
func (s site) runCheck(ctx context.Context, r room, way *network, command string, timeout time.Duration) (*pb.CheckResult, error) {
	folder, err := r.Collect(ctx, hooks.Files, maxLog)
	if err != nil {
		return nil, err
	}
	dir, workdir := string(folder.GetContent()), s.environment.GetWorkdir()
	script := compound.Watch(command, dir)
	env := hooks.Env(dir, command, s.readFromWorkdir)
	started := time.Now()
	exit, err := r.Exec(ctx, sandbox.Command{
		Shell: hooks.Command(dir, script.Text), Dir: workdir, Env: env, Timeout: timeout, MaxOutput: maxLog,
		Printed: s.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND),
	})
	if err != nil {
		return nil, err
	}
	took := time.Since(started)
	reports, err := r.Collect(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	marks, err := listMarks(ctx, r, script)
	if err != nil {
		return nil, err
	}
	// Test names can hold paths, and the local back end's differ in each sandbox.
	steady := func(text []byte) []byte {
		if r.Image != "" {
			return text
		}
		return bytes.ReplaceAll(text, []byte(r.Workspace), []byte(agent.Root))
	}
	oversized, log := max(int64(len(exit.GetOutput())), reports.GetSize()) > maxLog, steady(exit.GetOutput())
	if exit.Output = log; len(log) > maxCheckOutput {
		exit.Output = fmt.Appendf(nil, "%s\n[%d bytes left out]\n%s", log[:maxCheckOutput/2], len(log)-maxCheckOutput, log[len(log)-maxCheckOutput/2:])
	}
	result := checkResult(command, exit)
	result.Output, result.Duration = result.GetOutput()+agent.Printable(way.explain(exit)), durationpb.New(took)
	result.FailedParts, result.DoubtfulParts = script.Failures(marks, log)
	if oversized {
		result.Unreadable = fmt.Sprintf("its output or its report is over the limit of %d MiB", maxLog>>20)
		return result, nil
	}
	if result.Log, err = s.keep(ctx, log); err == nil {
		result.Junit, err = s.keep(ctx, steady(reports.GetContent()))
	}
	return result, err
}

// listMarks finds out which lines and stages of a compound command failed.
func listMarks(ctx context.Context, r room, script compound.Script) ([]byte, error) {
	if script.ListMarks == "" {
		return nil, nil
	}
	exit, err := r.Exec(ctx, sandbox.Command{Shell: script.ListMarks, Timeout: time.Minute, MaxOutput: 1 << 20})
	if err != nil {
		return nil, err
	}
	if !runs.Passed(checkResult(script.ListMarks, exit)) {
		return nil, setupErrorf("the record of a check's lines cannot be read: %s", plain(exit))
	}
	return exit.GetOutput(), nil
}

// keep stores a log or a report. The baseline's outlives the run, as other runs share it.
func (s site) keep(ctx context.Context, data []byte) (*pb.Blob, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	if len(s.files.Changes()) == 0 {
		return s.work.Bus.PutBytes(ctx, sourceScope(s.work.Run()), packed.Bytes())
	}
	return s.work.Bus.PutBytes(ctx, s.work.Run().GetId(), packed.Bytes())
}

func checkResult(command string, exit *guestv1.Exit) *pb.CheckResult {
	return &pb.CheckResult{
		Command: command, ExitCode: exit.GetCode(), TimedOut: exit.GetTimedOut(), OutOfMemory: exit.GetOutOfMemory(),
		Output: plain(exit),
	}
}
