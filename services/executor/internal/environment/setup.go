package environment

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// minSetupTime keeps a short --command-timeout from cutting off an install.
const minSetupTime = 30 * time.Minute

// Bounds on setup's output: how much is read, and how much of its end an error shows.
const (
	maxSetupOutput = 256 << 10
	maxShownBytes  = 4000
	maxShownLines  = 20
)

// setUp runs the command, notes what it used, and puts back the tracked files that it rewrote.
func (p preparation) setUp(ctx context.Context, box *sandbox.Box, used inputs) error {
	space := workspace.New(tree.NewView(p.Files.Base, p.changes), nil)
	if err := space.Watch(ctx, box); err != nil {
		return err
	}
	if err := box.BeginTrace(ctx); err != nil {
		return err
	}
	hosts, failedLines, err := p.install(ctx, box)
	if err != nil {
		return err
	}
	read, err := box.EndTrace(ctx)
	if err != nil {
		return err
	}
	used.add(read, hosts)
	used.failedLines = failedLines
	used.changes = digestsOf(p.changes)
	scanned, err := box.Scan(ctx, nil, false)
	if err != nil {
		return err
	}
	delta, err := space.Sync(ctx, box, scanned)
	if err != nil {
		return err
	}
	if len(delta.Restored) > 0 {
		p.work.Journal.Note(ctx, "restored what setup changed: "+prose.Some(delta.Restored), false)
	}
	return errors.Join(used.remember(ctx, box), box.Settle(ctx))
}

// install runs the command with the network and the operator's secrets.
// It returns the hosts that it reached, and the lines that failed though it went on.
func (p preparation) install(ctx context.Context, box *sandbox.Box) (hosts, failedLines []string, err error) {
	setup := p.Environment.GetSetup()
	egress := p.Egress(ctx, p.hosts)
	defer egress.Close()
	if len(p.changes) > 0 {
		egress.note("the change touches what setup uses, so setting up again: "+setup, false)
	} else {
		egress.note("setting up: "+setup, false)
	}
	box.SetProxy(egress)
	defer box.SetProxy(nil)
	command := sandbox.Command{
		Shell: setup, Dir: p.Environment.GetWorkdir(), MaxOutput: maxSetupOutput,
		// For Corepack. It makes every Node process print a warning, so is not for later commands.
		Env:     append(sandbox.Variables(p.config.Secrets), "NODE_USE_ENV_PROXY=1"),
		Timeout: max(minSetupTime, p.work.Run().GetSpec().GetLimits().GetCommandTimeout().AsDuration()),
	}
	if len(p.config.Secrets) == 0 { // a secret that falls across two pieces could not be hidden
		command.Printed = p.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND)
	}
	exit, failedLines, err := execWatched(ctx, box, command)
	if err != nil {
		return nil, nil, err
	}
	result := ResultOf(setup, exit)
	output := p.lastLines(result.GetOutput())
	if !runs.Passed(result) {
		return nil, nil, commandFailedf("setup `%s` %s\n%s%s", setup, runs.Ending(result), output, egress.Explain(exit))
	}
	if err := p.checkFailedLines(ctx, failedLines, output); err != nil {
		return nil, nil, err
	}
	return egress.reachedHosts(), failedLines, p.checkSecretsGone(ctx, box)
}

// lastLines is the end of setup's output, with the secrets masked.
func (p preparation) lastLines(output string) string {
	for name, secret := range p.config.Secrets {
		output = strings.ReplaceAll(output, secret, "[$"+name+"]")
	}
	tail := output[max(0, len(output)-maxShownBytes):]
	lines := strings.Split(strings.TrimSpace(tail), "\n")
	return strings.Join(lines[max(0, len(lines)-maxShownLines):], "\n")
}

func (p preparation) checkSecretsGone(ctx context.Context, box *sandbox.Box) error {
	if !box.Kept || len(p.config.Secrets) == 0 {
		return nil
	}
	file, err := box.Find(ctx, slices.Collect(maps.Values(p.config.Secrets)))
	if err != nil || file == "" {
		return err
	}
	return SetupErrorf("setup wrote a secret to %.500s, where it would be saved in the image; remove that file at the end of setup", file)
}

// checkFailedLines lets a line of setup fail on the base, where the user can see it. One that fails only on the
// change, such as a build or a generator, would leave the checks to test what was made from the old code.
func (p preparation) checkFailedLines(ctx context.Context, lines []string, output string) error {
	for _, line := range lines {
		if len(p.changes) == 0 {
			p.work.Journal.Note(ctx, "setup went on after `"+line+"` failed", false)
		} else if !slices.Contains(p.failedOnBase, line) {
			return commandFailedf("setup `%s` failed, as it does not without the change\n%s", line, output)
		}
	}
	return nil
}

// setUpOnCommit runs setup with the changes committed, as CI would, since a build may package only what git lists.
// Afterwards they are uncommitted again, which is how the model expects its work.
func (p preparation) setUpOnCommit(ctx context.Context, box *sandbox.Box, used inputs) error {
	if len(p.changes) == 0 {
		return p.setUp(ctx, box, used)
	}
	if err := p.commit(ctx, box, p.changes); err != nil {
		return err
	}
	if err := p.setUp(ctx, box, used); err != nil {
		return err
	}
	return runGit(ctx, box, uncommitScript, nil)
}
