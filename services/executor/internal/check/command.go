package check

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/internal/compound"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	// maxCheckOutput is how much of each check's output a run's state keeps.
	maxCheckOutput = 8 << 10
	// maxLog bounds a check's whole output, and its JUnit XML.
	maxLog = 32 << 20
)

// A capture is all that one command left in its sandbox.
type capture struct {
	exit    *guestv1.Exit
	took    time.Duration
	reports *guestv1.File
	// script tells from marks which lines and stages failed.
	script compound.Script
	marks  []byte
}

// runCommand runs one check, and stores all that it printed and reported, for the verifier to read.
func (p *pass) runCommand(ctx context.Context, command string, timeout time.Duration) (*pb.CheckResult, error) {
	captured, err := p.execWithHooks(ctx, command, timeout)
	if err != nil {
		return nil, err
	}
	exit := captured.exit
	oversized := len(exit.GetOutput()) > maxLog || captured.reports.GetSize() > maxLog
	log := p.session.WithFixedRoot(exit.GetOutput())
	exit.Output = shortenLog(log)

	result := environment.ResultOf(command, exit)
	result.Output += agent.Printable(p.egress.Explain(exit))
	result.Duration = durationpb.New(captured.took)
	result.FailedParts, result.DoubtfulParts = captured.script.Failures(captured.marks, log)
	if oversized {
		result.Unreadable = fmt.Sprintf("its output or its report is over the limit of %d MiB", maxLog>>20)
		return result, nil
	}
	result.Log, err = p.store(ctx, log)
	if err != nil {
		return nil, err
	}
	result.Junit, err = p.store(ctx, p.session.WithFixedRoot(captured.reports.GetContent()))
	return result, err
}

// execWithHooks runs a command so that its test runners report each test, and each line and stage its failure.
func (p *pass) execWithHooks(ctx context.Context, command string, timeout time.Duration) (*capture, error) {
	folder, err := p.session.Collect(ctx, hooks.Files, maxLog)
	if err != nil {
		return nil, err
	}
	dir := string(folder.GetContent())
	captured := &capture{script: compound.Watch(command, dir)}
	printed, done := p.work.SoleOutput()
	defer done()
	hooked := sandbox.Command{
		Shell:     hooks.Command(dir, captured.script.Text),
		Dir:       p.factory.Environment.GetWorkdir(),
		Env:       hooks.Env(dir, command, p.readFromWorkdir),
		Timeout:   timeout,
		MaxOutput: maxLog,
		Printed:   printed,
	}
	started := time.Now()
	captured.exit, err = p.session.Exec(ctx, hooked)
	if err != nil {
		return nil, err
	}
	captured.took = time.Since(started)
	captured.reports, err = p.session.Collect(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	captured.marks, err = environment.ListMarks(ctx, p.session.Box, captured.script)
	return captured, err
}

// shortenLog keeps the two ends of a log that is over maxCheckOutput.
func shortenLog(log []byte) []byte {
	if len(log) <= maxCheckOutput {
		return log
	}
	head, tail := log[:maxCheckOutput/2], log[len(log)-maxCheckOutput/2:]
	return fmt.Appendf(nil, "%s\n[%d bytes left out]\n%s", head, len(log)-maxCheckOutput, tail)
}

// store saves a log or a report. The baseline's outlives the run, as other runs share it.
func (p *pass) store(ctx context.Context, data []byte) (*pb.Blob, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	scope := p.work.Run().GetId()
	if !p.factory.HasChanges() {
		scope = sourceScope(p.work.Run())
	}
	return p.work.Bus.PutBytes(ctx, scope, packed.Bytes())
}
