package prove

import (
	"archive/tar"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/hooks"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// maxLog bounds a check's output, and its JUnit XML.
const maxLog = 32 << 20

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
	session, err := factory.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := factory.Commit(ctx, session); err != nil {
		session.Close()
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

// A result is what one check left.
type result struct {
	exit       *guestv1.Exit
	took       time.Duration
	log, junit []byte
}

func (r *result) failed() bool { return r.exit.GetCode() != 0 }

// run runs a check under the hooks, with some more variables.
func (b *box) run(ctx context.Context, command string, env []string, timeout time.Duration) (*result, error) {
	if err := b.session.RestartServices(ctx); err != nil {
		return nil, err
	}
	folder, err := b.session.Collect(ctx, hooks.Files, maxLog)
	if err != nil {
		return nil, err
	}
	dir, workdir := string(folder.GetContent()), b.factory.Environment.GetWorkdir()
	read := func(name string) string { return b.factory.Files.Text(path.Join(workdir, name)) }
	started := time.Now()
	exit, err := b.session.Exec(ctx, sandbox.Command{
		Shell:     hooks.Command(dir, command),
		Dir:       workdir,
		Env:       slices.Concat(hooks.Env(dir, command, read), env),
		Timeout:   timeout,
		MaxOutput: maxLog,
	})
	if err != nil {
		return nil, err
	}
	took := time.Since(started)
	reports, err := b.session.Collect(ctx, nil, 0)
	if errors.Is(err, sandbox.ErrMemory) {
		return &result{exit: sandbox.KilledWhole(), took: took}, nil
	}
	log := b.session.WithFixedRoot(exit.GetOutput())
	junit := b.session.WithFixedRoot(reports.GetContent())
	return &result{exit: exit, took: took, log: log, junit: junit}, err
}
