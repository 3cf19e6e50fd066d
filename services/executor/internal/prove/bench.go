package prove

import (
	"archive/tar"
	"context"
	"errors"
	"path"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/check"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// A bench has the sandboxes of a proof: one that most runs share, and others that last for one run.
type bench struct {
	sandboxes environment.Config
	work      *queue.Work
	view      *tree.View

	shared *box
	// opened is set once a sandbox has been had for the work as it is.
	opened bool
	// held is the file that differs from the work in the shared sandbox, or nil.
	held *pb.Change
}

// A box is a sandbox that is ready for the checks.
type box struct {
	factory environment.Factory
	session *environment.Session
	egress  *environment.Egress
	shared  bool
}

// prepare gives a sandbox that holds the work, with one file in another form unless that is nil. The caller must release it.
func (b *bench) prepare(ctx context.Context, file *pb.Change, fresh bool) (_ *box, err error) {
	if fresh {
		return b.open(ctx, file)
	}
	if b.shared != nil && errors.Is(b.shared.session.Err(), sandbox.ErrMemory) {
		b.closeShared()
	}
	if b.shared == nil {
		b.shared, err = b.open(ctx, nil)
		if err != nil {
			return nil, err
		}
		b.shared.shared, b.opened = true, true
	}
	return b.shared, b.swap(ctx, file)
}

func (b *bench) open(ctx context.Context, file *pb.Change) (*box, error) {
	files := tree.NewView(b.view.Base, b.view.Changes())
	if file != nil {
		files.Apply([]*pb.Change{file}, nil)
	}
	factory := b.sandboxes.Factory(b.work, files)
	session, err := factory.OpenForChecks(ctx)
	if err != nil {
		return nil, err
	}
	egress := factory.Egress(ctx, b.work.Run().GetSpec().GetAllowHosts())
	egress.Attach(session.Box)
	return &box{factory: factory, session: session, egress: egress}, nil
}

// swap takes the last mutant out of the shared sandbox, and puts the next in.
// The guest dates each file now, so that it is newer than whatever was built from its other form.
func (b *bench) swap(ctx context.Context, file *pb.Change) error {
	if file == b.held {
		return nil
	}
	var files []*pb.Change
	if b.held != nil && b.held.GetPath() != file.GetPath() {
		files = append(files, b.view.Change(b.held.GetPath()))
	}
	if file != nil {
		files = append(files, file)
	}
	var remove []string
	for _, changed := range files {
		if tree.Deleted(changed) {
			remove = append(remove, changed.GetPath())
		}
		if path.Ext(changed.GetPath()) == ".py" { // Python tells its sources apart only by their size and second
			remove = append(remove, path.Join(path.Dir(changed.GetPath()), "__pycache__"))
		}
	}
	b.held = file
	return b.shared.session.Unpack(ctx, remove, func(w *tar.Writer) error { return workspace.AddChanges(w, files) })
}

// setupUsed reports whether setup read a file of the work, or may have for all that is known.
func (b *bench) setupUsed(name string) bool {
	return b.shared.session.SetupUsed(name) || !b.view.Has(name) && b.shared.session.SetupUsed(path.Dir(name))
}

func (b *bench) closeShared() {
	if b.shared != nil {
		b.shared.close()
	}
	b.shared, b.held = nil, nil
}

func (b *box) release() {
	if !b.shared {
		b.close()
	}
}

func (b *box) close() {
	b.egress.Close()
	b.session.Close()
}

// run runs a check, with its services started afresh.
func (b *box) run(ctx context.Context, command check.Command) (*check.Capture, error) {
	if err := b.session.RestartServices(ctx); err != nil {
		return nil, err
	}
	started := time.Now()
	captured, err := check.Exec(ctx, b.factory, b.session, command)
	if errors.Is(err, sandbox.ErrMemory) {
		return &check.Capture{Exit: sandbox.KilledWhole(), Took: time.Since(started)}, nil
	}
	return captured, err
}
