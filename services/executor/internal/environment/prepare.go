package environment

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// A preparation fills a sandbox and runs setup. The sandbox may be new, or hold an earlier preparation.
type preparation struct {
	Factory
	changes []*pb.Change
	// hosts are those that setup may reach.
	hosts []string
	// failedOnBase are the lines of setup that fail without the changes too.
	failedOnBase []string
}

func (p preparation) run(ctx context.Context, box *sandbox.Box) error {
	err := p.fill(ctx, box)
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return SetupErrorf("the sandbox cannot be prepared (does the image have a shell, and may its user write to %s?): %v",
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
	needsSetup, err := p.unpack(ctx, box, used)
	if err != nil {
		return err
	}
	if err := workspace.Write(ctx, box, p.changes); err != nil {
		return err
	}
	if p.Environment.GetSetup() != "" && (needsSetup || len(p.changes) > 0) {
		return p.setUpOnCommit(ctx, box, used)
	}
	return nil
}

// unpack puts the base in place of whatever source the sandbox holds, and reports whether setup must run for it.
func (p preparation) unpack(ctx context.Context, box *sandbox.Box, used inputs) (needsSetup bool, err error) {
	held := new(guestv1.Contents)
	if err := box.Recall(ctx, held); err != nil {
		return false, err
	}
	empty := held.GetSource() == ""
	if !empty && held.GetSource() == p.source() {
		return false, nil
	}
	wanted := new(guestv1.Contents)
	if box.Kept && p.Environment.GetSetup() != "" {
		wanted, err = digestContents(p.Files.Base, p.source())
		if err != nil {
			return false, err
		}
	}
	if empty {
		needsSetup, err = true, p.unpackFirst(ctx, box)
	} else {
		needsSetup, err = p.unpackOver(ctx, box, used, held, wanted)
	}
	if err != nil {
		return false, err
	}
	return needsSetup, box.Remember(ctx, wanted)
}

// unpackFirst fills a sandbox that holds no source.
func (p preparation) unpackFirst(ctx context.Context, box *sandbox.Box) error {
	err := box.Unpack(ctx, []string{".git"}, func(w *tar.Writer) error {
		return workspace.AddBase(w, p.Files.Base.Entries(), workspace.BaseTime)
	})
	if err != nil {
		return err
	}
	return box.Settle(ctx)
}

// unpackOver replaces another commit of the repository, on which setup has run, and reports whether setup must run again.
func (p preparation) unpackOver(ctx context.Context, box *sandbox.Box, used inputs, held, wanted *guestv1.Contents) (bool, error) {
	base := p.Files.Base
	differs, before := diffContents(held, wanted)
	differing := slices.Collect(maps.Keys(differs))
	if used.lost(differing, before, base.Has) { // the back end then starts from the bare image
		return false, errors.New("the earlier image may hold a copy of a file that is gone")
	}
	var same, changed []*zip.File
	for _, file := range base.Entries() {
		if differs[file.Name] {
			changed = append(changed, file)
		} else {
			same = append(same, file)
		}
	}
	remove := append([]string{".git"}, differing...)
	err := box.Unpack(ctx, remove, func(w *tar.Writer) error {
		if err := workspace.AddBase(w, same, workspace.BaseTime); err != nil {
			return err
		}
		// What differs is dated now, to be newer than whatever setup built from the other commit.
		return workspace.AddBase(w, changed, time.Time{})
	})
	if err != nil {
		return false, err
	}
	if used.affected(differing, before, base.Has) {
		return true, nil
	}
	p.work.Journal.Note(ctx, "setup used nothing that differs from an earlier commit, so is not run again", false)
	return false, nil
}
