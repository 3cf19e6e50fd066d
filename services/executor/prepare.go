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
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

// minSetupTime keeps a short --command-timeout from cutting off an install.
const minSetupTime = 30 * time.Minute

// A preparation fills a sandbox and runs setup. The sandbox may be new, or hold an earlier preparation.
type preparation struct {
	site
	changes []*pb.Change
	// hosts are those that setup may reach.
	hosts []string
	// failedOnBase are the lines of setup that fail without the changes too.
	failedOnBase []string
}

func (p preparation) run(ctx context.Context, box *sandbox.Box) error {
	used, err := recallInputs(ctx, box)
	stale := true
	if err == nil {
		stale, err = p.unpack(ctx, box, used)
	}
	if err == nil {
		err = write(ctx, box, p.changes)
	}
	if err == nil && p.environment.GetSetup() != "" && (stale || len(p.changes) > 0) {
		err = p.setUpOnCommit(ctx, box, used)
	}
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return setupErrorf("the sandbox cannot be prepared (does the image have a shell, and may its user write to %s?): %v", box.Workspace, refusal)
	}
	return err
}

// unpack puts the base in place of whatever source the sandbox holds, and reports whether setup must run for it.
func (p preparation) unpack(ctx context.Context, box *sandbox.Box, used inputs) (stale bool, err error) {
	base, held, now := p.files.Base, new(guestv1.Contents), new(guestv1.Contents)
	if err := box.Recall(ctx, held); err != nil || held.GetSource() != "" && held.GetSource() == p.source() {
		return false, err
	}
	if box.Kept && p.environment.GetSetup() != "" {
		if now, err = describe(base, p.source()); err != nil {
			return false, err
		}
	}
	warm, remove := held.GetSource() != "", []string{".git"}
	var differing map[string]bool
	var before []string
	if warm {
		differing, before = compare(held, now)
		remove = slices.AppendSeq(remove, maps.Keys(differing))
	}
	if used.lost(remove[1:], before, base.Has) { // the back end then starts from the bare image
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
	if stale = !warm || used.affected(remove[1:], before, base.Has); !stale {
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
	setup, way := p.environment.GetSetup(), p.network(ctx, p.work, p.hosts)
	defer way.Close()
	if len(p.changes) > 0 {
		way.note("the change touches what setup uses, so setting up again: "+setup, false)
	} else {
		way.note("setting up: "+setup, false)
	}
	box.SetProxy(way)
	defer box.SetProxy(nil)
	command := sandbox.Command{
		Shell: setup, Dir: p.environment.GetWorkdir(), MaxOutput: 256 << 10,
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
		return nil, nil, setupErrorf("setup `%s` %s\n%s%s", setup, runs.Ending(result), output, way.explain(exit))
	}
	if err := p.checkFailedLines(ctx, failedLines, output); err != nil {
		return nil, nil, err
	}
	return way.hostsReached(), failedLines, p.checkSecretsGone(ctx, box)
}

// lastLines is the end of setup's output, with the secrets masked.
func (p preparation) lastLines(output string) string {
	for name, secret := range p.Secrets {
		output = strings.ReplaceAll(output, secret, "[$"+name+"]")
	}
	lines := strings.Split(strings.TrimSpace(output[max(0, len(output)-4000):]), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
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
