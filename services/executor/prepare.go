package executor

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// minSetupTime keeps a short --command-timeout from cutting off an install.
const minSetupTime = 30 * time.Minute

// Bounds on setup's output: how much is read, and how much of its end an error shows.
const (
	maxSetupOutput = 256 << 10
	maxShownBytes  = 4000
	maxShownLines  = 20
)

// A preparation fills a sandbox and runs setup. The sandbox may be new, or hold an earlier preparation.
type preparation struct {
	factory
	changes []*pb.Change
	// hosts are those that setup may reach.
	hosts []string
	// failedOnBase are the lines of setup that fail without the changes too.
	failedOnBase []string
}

func (p preparation) run(ctx context.Context, box *sandbox.Box) error {
	err := p.fill(ctx, box)
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return setupErrorf("the sandbox cannot be prepared (does the image have a shell, and may its user write to %s?): %v",
			box.Workspace, refusal)
	}
	return err
}

// fill writes the base and the changes, and runs setup unless an earlier run of it still holds.
func (p preparation) fill(ctx context.Context, box *sandbox.Box) error {
	used, err := recallInputs(ctx, box)
	if err != nil {
		return err
	}
	stale, err := p.unpack(ctx, box, used)
	if err != nil {
		return err
	}
	if err := write(ctx, box, p.changes); err != nil {
		return err
	}
	if p.environment.GetSetup() != "" && (stale || len(p.changes) > 0) {
		return p.setUpOnCommit(ctx, box, used)
	}
	return nil
}

// unpack puts the base in place of whatever source the sandbox holds, and reports whether setup must run for it.
func (p preparation) unpack(ctx context.Context, box *sandbox.Box, used inputs) (stale bool, err error) {
	base := p.files.Base
	held, now := new(guestv1.Contents), new(guestv1.Contents)
	if err := box.Recall(ctx, held); err != nil {
		return false, err
	}
	warm := held.GetSource() != ""
	if warm && held.GetSource() == p.source() {
		return false, nil
	}
	if box.Kept && p.environment.GetSetup() != "" {
		now, err = describe(base, p.source())
		if err != nil {
			return false, err
		}
	}
	remove := []string{".git"}
	var differing map[string]bool
	var before []string
	if warm {
		differing, before = compare(held, now)
		remove = slices.AppendSeq(remove, maps.Keys(differing))
	}
	differingPaths := remove[1:]
	if used.lost(differingPaths, before, base.Has) { // the back end then starts from the bare image
		return false, errors.New("the earlier image may hold a copy of a file that is gone")
	}
	// What differs is dated now, to be newer than whatever setup built from the other commit.
	var old, fresh []*zip.File
	for _, file := range base.Entries() {
		if differing[file.Name] {
			fresh = append(fresh, file)
		} else {
			old = append(old, file)
		}
	}
	err = box.Unpack(ctx, remove, func(w *tar.Writer) error {
		return errors.Join(addBase(w, old, baseTime), addBase(w, fresh, time.Time{}))
	})
	if err == nil && !warm {
		err = box.Settle(ctx)
	}
	if err == nil {
		err = box.Remember(ctx, now)
	}
	stale = !warm || used.affected(differingPaths, before, base.Has)
	if !stale {
		p.work.Journal.Note(ctx, "setup used nothing that differs from an earlier commit, so is not run again", false)
	}
	return stale, err
}

// setUp runs the command, notes what it used, and puts back the tracked files that it rewrote.
func (p preparation) setUp(ctx context.Context, box *sandbox.Box, used inputs) error {
	space := newWorkspace(tree.NewView(p.files.Base, p.changes), nil)
	if err := space.watch(ctx, box); err != nil {
		return err
	}
	if _, err := box.Trace(ctx, true); err != nil {
		return err
	}
	hosts, failedLines, err := p.install(ctx, box)
	if err != nil {
		return err
	}
	read, err := box.Trace(ctx, false)
	if err != nil {
		return err
	}
	used.add(read, hosts)
	used.failedLines = failedLines
	scanned, err := box.Scan(ctx, nil, false)
	if err != nil {
		return err
	}
	found, err := space.sync(ctx, box, scanned)
	if err != nil {
		return err
	}
	if len(found.restore) > 0 {
		p.work.Journal.Note(ctx, "restored what setup changed: "+prose.Some(found.restore), false)
	}
	return errors.Join(used.remember(ctx, box), box.Settle(ctx))
}

// install runs the command with the network and the operator's secrets.
// It returns the hosts that it reached, and the lines that failed though it went on.
func (p preparation) install(ctx context.Context, box *sandbox.Box) (hosts, failedLines []string, err error) {
	setup := p.environment.GetSetup()
	egress := p.network(ctx, p.work, p.hosts)
	defer egress.Close()
	if len(p.changes) > 0 {
		egress.note("the change touches what setup uses, so setting up again: "+setup, false)
	} else {
		egress.note("setting up: "+setup, false)
	}
	box.SetProxy(egress)
	defer box.SetProxy(nil)
	command := sandbox.Command{
		Shell: setup, Dir: p.environment.GetWorkdir(), MaxOutput: maxSetupOutput,
		// For Corepack. It makes every Node process print a warning, so is not for later commands.
		Env:     append(sandbox.Variables(p.Secrets), "NODE_USE_ENV_PROXY=1"),
		Timeout: max(minSetupTime, p.work.Run().GetSpec().GetLimits().GetCommandTimeout().AsDuration()),
	}
	if len(p.Secrets) == 0 { // a secret that falls across two pieces could not be hidden
		command.Printed = p.work.Output(pb.OutputSource_OUTPUT_SOURCE_COMMAND)
	}
	exit, failedLines, err := execWatched(ctx, box, command)
	if err != nil {
		return nil, nil, err
	}
	result := checkResult(setup, exit)
	output := p.lastLines(result.GetOutput())
	if !runs.Passed(result) {
		return nil, nil, setupErrorf("setup `%s` %s\n%s%s", setup, runs.Ending(result), output, egress.explain(exit))
	}
	if err := p.checkFailedLines(ctx, failedLines, output); err != nil {
		return nil, nil, err
	}
	return egress.hostsReached(), failedLines, p.checkSecretsGone(ctx, box)
}

// lastLines is the end of setup's output, with the secrets masked.
func (p preparation) lastLines(output string) string {
	for name, secret := range p.Secrets {
		output = strings.ReplaceAll(output, secret, "[$"+name+"]")
	}
	tail := output[max(0, len(output)-maxShownBytes):]
	lines := strings.Split(strings.TrimSpace(tail), "\n")
	return strings.Join(lines[max(0, len(lines)-maxShownLines):], "\n")
}

func (p preparation) checkSecretsGone(ctx context.Context, box *sandbox.Box) error {
	if !box.Kept || len(p.Secrets) == 0 {
		return nil
	}
	file, err := box.Find(ctx, slices.Collect(maps.Values(p.Secrets)))
	if err != nil || file == "" {
		return err
	}
	return setupErrorf("setup wrote a secret to %.500s, where it would be saved in the image; remove that file at the end of setup", file)
}
