package check

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
)

// maxCheckOutput is how much of each check's output a run's state keeps.
const maxCheckOutput = 8 << 10

// runCommand runs one check, and stores all that it printed and reported, for the verifier to read.
func (p *pass) runCommand(ctx context.Context, command string, timeout time.Duration) (*pb.CheckResult, error) {
	printed, done := p.work.SoleOutput()
	defer done()
	captured, err := Exec(ctx, p.factory, p.session, Command{Shell: command, Timeout: timeout, WatchParts: true, Printed: printed})
	if err != nil {
		return nil, err
	}
	exit := captured.Exit
	exit.Output = shortenLog(captured.Log)

	result := environment.ResultOf(command, exit)
	result.Output += agent.Printable(p.egress.Explain(exit))
	result.Duration = durationpb.New(captured.Took)
	result.FailedParts = captured.FailedParts
	result.DoubtfulParts = captured.DoubtfulParts
	if captured.Oversized {
		result.Unreadable = fmt.Sprintf("its output or its report is over the limit of %d MiB", maxLog>>20)
		return result, nil
	}
	result.Log, err = p.store(ctx, captured.Log)
	if err != nil {
		return nil, err
	}
	result.Junit, err = p.store(ctx, captured.JUnit)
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
