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
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	// maxCheckOutput is how much of each check's output a run's state keeps.
	maxCheckOutput = 8 << 10
	// maxLog bounds a check's whole output, and its JUnit XML.
	maxLog = 32 << 20
	// maxMarks bounds the list of the lines and stages that failed.
	maxMarks = 1 << 20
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
		f := e.factory(work, tree.NewView(base, set.GetChanges()))
		checks := &pb.CheckRun{Purpose: order.GetPurpose(), Tree: work.Run().GetDiff().GetTree(), Image: runs.ImageName(f.environment)}
		baseImage, err := f.pass(ctx, checks)
		failure, setupFailed := errors.AsType[setupError](err)
		switch {
		case setupFailed && len(set.GetChanges()) == 0 && !f.altered():
			return nil, failure.stop()
		case setupFailed:
			checks.SetupFailure = failure.Error()
		case err != nil:
			return nil, err
		}
		all = append(all, checks)
		if setupFailed || order.GetPurpose() != pb.Purpose_PURPOSE_WORK {
			continue
		}

		// Setup is not reproducible, so a baseline from another prepared image says little about this one.
		known := work.Run().GetBaseline()
		if known.GetCutShort() || baseImage != known.GetPreparedImage() && f.onOwnImage() {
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
func (f factory) pass(ctx context.Context, checks *pb.CheckRun) (string, error) {
	if text := announcements[checks.GetPurpose()]; text != "" {
		f.work.Journal.Note(ctx, text, false)
	}
	sess, err := f.open(ctx)
	if err != nil {
		return "", err
	}
	defer sess.Close()
	return sess.baseImage, f.runChecks(ctx, sess, checks, 0)
}

// runChecks runs them in order. With a wait, it gives up once they have taken that long.
func (f factory) runChecks(ctx context.Context, sess session, checks *pb.CheckRun, wait time.Duration) error {
	spec := f.work.Run().GetSpec()
	if len(spec.GetChecks()) > 0 {
		if err := f.commit(ctx, sess.Box, f.files.Changes()); err != nil {
			return err
		}
	}
	egress := f.network(ctx, f.work, spec.GetAllowHosts())
	defer egress.Close()
	egress.attach(sess.Box)
	checks.PreparedImage, checks.BaseImage, checks.SetupHosts = sess.Image, sess.BaseImage, sess.inputs.hosts
	limit := spec.GetLimits().GetCheckTimeout().AsDuration()
	hurried := wait > 0
	for i, command := range spec.GetChecks() {
		if err := f.startServices(ctx, sess); err != nil {
			return err
		}
		if sess.Services != nil {
			checks.ServiceImages = sess.Services.Images()
		}
		timeout := limit
		if hurried {
			timeout = min(limit, max(wait, time.Second))
		}
		egress.note("running "+command, true)
		result, err := f.runCheckOnChange(ctx, sess, egress, command, timeout)
		if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
			return setupErrorf("the check `%s` cannot start: %v", command, refusal)
		}
		if err != nil {
			return err
		}
		wait -= result.GetDuration().AsDuration()
		checks.Results = append(checks.Results, result)
		checks.CutShort = result.GetTimedOut() && timeout < limit
		if checks.GetCutShort() || checks.GetPurpose() == pb.Purpose_PURPOSE_WORK && f.broke(i, result) {
			break
		}
	}
	return nil
}

// broke reports whether a check that passed at the baseline has failed for sure, so that the later ones need not run.
func (f factory) broke(i int, result *pb.CheckResult) bool {
	before := f.work.Run().GetBaseline().GetResults()
	return !runs.Passed(result) && i < len(before) && runs.Passed(before[i]) && len(f.work.Run().GetSpec().GetKnownFailures()) == 0
}

// runCheck stores all that the check printed and reported, for the verifier to read.
func (f factory) runCheck(
	ctx context.Context, sess session, egress *network, command string, timeout time.Duration,
) (*pb.CheckResult, error) {
	folder, err := sess.Collect(ctx, hooks.Files, maxLog)
	if err != nil {
		return nil, err
	}
	dir, workdir := string(folder.GetContent()), f.environment.GetWorkdir()
	script := compound.Watch(command, dir)
	env := hooks.Env(dir, command, f.readFromWorkdir)
	started := time.Now()
	exit, err := sess.Exec(ctx, sandbox.Command{
		Shell: hooks.Command(dir, script.Text), Dir: workdir, Env: env, Timeout: timeout, MaxOutput: maxLog,
		Printed: f.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND),
	})
	if err != nil {
		return nil, err
	}
	took := time.Since(started)
	reports, err := sess.Collect(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	marks, err := listMarks(ctx, sess, script)
	if err != nil {
		return nil, err
	}
	// Test names can hold paths, and the local back end's differ in each sandbox.
	steady := func(text []byte) []byte {
		if sess.Image != "" {
			return text
		}
		return bytes.ReplaceAll(text, []byte(sess.Workspace), []byte(agent.Root))
	}
	oversized := max(int64(len(exit.GetOutput())), reports.GetSize()) > maxLog
	log := steady(exit.GetOutput())
	exit.Output = shortenLog(log)
	result := checkResult(command, exit)
	result.Output += agent.Printable(egress.explain(exit))
	result.Duration = durationpb.New(took)
	result.FailedParts, result.DoubtfulParts = script.Failures(marks, log)
	if oversized {
		result.Unreadable = fmt.Sprintf("its output or its report is over the limit of %d MiB", maxLog>>20)
		return result, nil
	}
	result.Log, err = f.keep(ctx, log)
	if err != nil {
		return result, err
	}
	result.Junit, err = f.keep(ctx, steady(reports.GetContent()))
	return result, err
}

// shortenLog keeps the two ends of a log that is over maxCheckOutput.
func shortenLog(log []byte) []byte {
	if len(log) <= maxCheckOutput {
		return log
	}
	head, tail := log[:maxCheckOutput/2], log[len(log)-maxCheckOutput/2:]
	return fmt.Appendf(nil, "%s\n[%d bytes left out]\n%s", head, len(log)-maxCheckOutput, tail)
}

// listMarks finds out which lines and stages of a compound command failed.
func listMarks(ctx context.Context, sess session, script compound.Script) ([]byte, error) {
	if script.ListMarks == "" {
		return nil, nil
	}
	exit, err := sess.Exec(ctx, sandbox.Command{Shell: script.ListMarks, Timeout: time.Minute, MaxOutput: maxMarks})
	if err != nil {
		return nil, err
	}
	if !runs.Passed(checkResult(script.ListMarks, exit)) {
		return nil, setupErrorf("the record of a check's lines cannot be read: %s", plain(exit))
	}
	return exit.GetOutput(), nil
}

// keep stores a log or a report. The baseline's outlives the run, as other runs share it.
func (f factory) keep(ctx context.Context, data []byte) (*pb.Blob, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	if len(f.files.Changes()) == 0 {
		return f.work.Bus.PutBytes(ctx, sourceScope(f.work.Run()), packed.Bytes())
	}
	return f.work.Bus.PutBytes(ctx, f.work.Run().GetId(), packed.Bytes())
}

func checkResult(command string, exit *guestv1.Exit) *pb.CheckResult {
	return &pb.CheckResult{
		Command: command, ExitCode: exit.GetCode(), TimedOut: exit.GetTimedOut(), OutOfMemory: exit.GetOutOfMemory(),
		Output: plain(exit),
	}
}
