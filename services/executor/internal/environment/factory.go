// Package environment opens the sandboxes of a job: it runs setup, reuses what setup left where that still holds,
// and gives each sandbox its git history, its services and its way out to the network.
package environment

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"path"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// Config is what the operator allows every sandbox.
type Config struct {
	Backends map[pb.Sandbox]sandbox.Backend
	// Networks are addresses that sandboxes may reach although they are not public.
	Networks []netip.Prefix
	// Upstream gives the proxy, if any, through which this machine reaches a URL.
	Upstream func(*url.URL) (*url.URL, error)
	// Secrets are variables, by name, that only setup gets.
	Secrets map[string]string
	// Provisioned is set if sandboxes get variables or files of the operator's, which may hold credentials too.
	Provisioned bool
}

// A Factory makes the sandboxes of one job: the base with some changes on top, as setup would leave it.
type Factory struct {
	// Environment starts as the run's, with what its approved plans have changed.
	Environment *pb.Environment
	// Files must not change. The job works on a view of its own.
	Files *tree.View

	config Config
	work   *queue.Work
}

// Factory returns one for the files that a view has now.
func (c Config) Factory(work *queue.Work, view *tree.View) Factory {
	return Factory{
		Environment: runs.Environment(work.Run()),
		Files:       tree.NewView(view.Base, view.Changes()),
		config:      c,
		work:        work,
	}
}

// Altered reports whether a plan has changed the image or the setup.
func (f Factory) Altered() bool {
	return !proto.Equal(f.Environment, f.work.Run().GetSpec().GetEnvironment())
}

// HasChanges reports whether the sandboxes differ from the base.
func (f Factory) HasChanges() bool { return len(f.Files.Changes()) > 0 }

// ReadFromWorkdir gives a file's text, by its path from the folder in which checks run.
func (f Factory) ReadFromWorkdir(name string) string {
	return f.Files.Text(path.Join(f.Environment.GetWorkdir(), name))
}

// OnBaselineImage reports whether the sandboxes start from the image that the baseline does.
func (f Factory) OnBaselineImage() bool { return !f.Altered() && !f.buildsChanges() }

// buildsChanges reports whether the image itself is built from the model's work.
func (f Factory) buildsChanges() bool {
	isBuilt := func(change *pb.Change) bool { return f.nameInBuild(change.GetPath()) != "" }
	return f.Environment.GetDockerfile() != "" && slices.ContainsFunc(f.Files.Changes(), isBuilt)
}

// setsUpFromNothing reports whether a setup on the base would be wasted: the back end does not
// keep it, a changed manifest rules out its use, and the baseline says which hosts it reaches.
func (f Factory) setsUpFromNothing() bool {
	isManifest := func(change *pb.Change) bool { return manifest.Is(change.GetPath()) }
	keepsNothing := f.Environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
	return keepsNothing && f.Environment.GetSetup() != "" && !f.Altered() && slices.ContainsFunc(f.Files.Changes(), isManifest)
}

// Open gives a sandbox. If the changes touch what setup used, setup is run again
// on them, so that nothing in it is a copy of the old code or its old dependencies.
func (f Factory) Open(ctx context.Context) (*Session, error) {
	if f.setsUpFromNothing() {
		direct := preparation{Factory: f, changes: f.Files.Changes(), hosts: f.knownHosts()}
		session, err := f.openSession(ctx, sandbox.Spec{Prepare: direct.run})
		if _, failed := errors.AsType[*SetupError](err); !failed { // only the base can tell whether the change is to blame
			return session, err
		}
	}
	onBase, err := f.openWithBaseSetup(ctx)
	if err != nil || f.Environment.GetSetup() == "" {
		return onBase, err
	}
	changes := f.Files.Changes()
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.GetPath())
	}
	// On top of the old image, a dependency that was dropped or the copy of a deleted file would still be there.
	afresh := slices.ContainsFunc(paths, manifest.Is) || onBase.inputs.lost(paths, f.Files.Base.Paths(), f.Files.Has)
	seen := onBase.inputs.seen(paths, f.Files.Base.Paths(), f.Files.Has)
	if len(seen) == 0 {
		return onBase, nil
	}
	onBase.Close()

	again := preparation{
		Factory:      f,
		changes:      changes,
		hosts:        slices.Concat(f.knownHosts(), onBase.inputs.hosts),
		failedOnBase: onBase.inputs.failedLines,
	}
	spec := sandbox.Spec{Prepare: again.run}
	if !afresh {
		spec.From = f.key(f.source())
	}
	session, err := f.openWithOwnSetup(ctx, spec, seen)
	if err != nil {
		return nil, err
	}
	session.ImageOfBase = onBase.ImageOfBase
	return session, nil
}

// OpenForWork is Open for the model, which must get in even when its earlier work has broken setup. It starts the services too.
func (f Factory) OpenForWork(ctx context.Context) (*Session, error) {
	session, err := f.Open(ctx)
	_, broken := errors.AsType[*SetupError](err)
	if broken && f.HasChanges() {
		pristine := f
		pristine.Files = tree.NewView(f.Files.Base, nil)
		session, err = pristine.openWithBaseSetup(ctx)
		if err == nil {
			err = f.writeChanges(ctx, session)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := session.RestartServices(ctx); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// OpenForChecks is Open and then Commit.
func (f Factory) OpenForChecks(ctx context.Context) (*Session, error) {
	session, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.Commit(ctx, session); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// openWithBaseSetup gives the sandbox that setup made of the base, with the changes written on top.
func (f Factory) openWithBaseSetup(ctx context.Context) (*Session, error) {
	first := preparation{Factory: f, hosts: f.imageHosts()}
	spec := sandbox.Spec{Prepare: first.run, Key: f.key(f.source())}
	if f.Environment.GetSetup() != "" && f.work.Run().GetSource() != nil {
		spec.From = f.key(f.dependencies())
		spec.Seeds = spec.From
	}
	session, err := f.openSession(ctx, spec)
	if err != nil {
		return nil, err
	}
	session.ImageOfBase = session.Image
	if err := f.writeChanges(ctx, session); err != nil {
		return nil, err
	}
	return session, nil
}

// writeChanges closes the session if it fails.
func (f Factory) writeChanges(ctx context.Context, session *Session) error {
	err := workspace.Write(ctx, session.Box, f.Files.Changes())
	if err != nil {
		session.Close()
	}
	return err
}

// imageHosts are all that the image's build, and setup of the base on that image, may reach.
func (f Factory) imageHosts() []string {
	if f.buildsChanges() {
		return f.knownHosts()
	}
	return []string{"*"}
}

// knownHosts are all that setup may reach when it runs what the model wrote.
func (f Factory) knownHosts() []string {
	run := f.work.Run()
	known := append(runs.Hosts(run), run.GetBaseline().GetSetupHosts()...)
	hasCredentials := len(f.config.Secrets) > 0 || f.config.Provisioned
	// Commits that add a project's first dependency have no plan to name its registry. Their author has the source already.
	if run.GetRange() != nil && len(known) == 0 && !hasCredentials {
		return []string{"*"}
	}
	return known
}
