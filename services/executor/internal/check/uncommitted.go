package check

import (
	"context"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/uncommitted"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
)

// runOnChange runs a check on the commit. One that looks only at uncommitted work has then seen nothing,
// so it must also pass with the change uncommitted.
func (p *pass) runOnChange(ctx context.Context, command string, timeout time.Duration) (*pb.CheckResult, error) {
	onCommit, err := p.runCommand(ctx, command, timeout)
	if err != nil || !runs.Passed(onCommit) || !p.factory.HasChanges() {
		return onCommit, err
	}
	// The check's own text comes first, as a makefile may have targets that it never runs.
	use := uncommitted.UseBy(command)
	if !use.Checks {
		use = uncommitted.UseBy(hooks.ScriptsOf(command, p.factory.ReadFromWorkdir))
	}
	if !use.Checks || use.Forbids {
		return onCommit, nil
	}
	if err := p.session.Uncommit(ctx, use.Staged); err != nil {
		return nil, err
	}
	if err := p.session.RestartServices(ctx); err != nil {
		return nil, err
	}
	p.work.Journal.Note(ctx, "running "+command+" again, with the change uncommitted", true)
	result, err := p.runCommand(ctx, command, timeout)
	if err != nil {
		return nil, err
	}
	return result, p.session.Recommit(ctx)
}
