package executor

import (
	"archive/tar"
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

// A setupError means that the image, a service or the setup command does not work.
type setupError struct{ error }

func setupErrorf(format string, args ...any) error {
	return setupError{errors.New(agent.Printable(strings.TrimSpace(fmt.Sprintf(format, args...))))}
}

// stop is for a failure of the user's own settings.
func (e setupError) stop() error {
	if strings.HasPrefix(e.Error(), "setup `") {
		return queue.Stop(pb.Cause_CAUSE_SETUP, "%v\nCorrect --setup, or use an --image that has what it needs.", e)
	}
	return queue.Stop(pb.Cause_CAUSE_SETUP, "%v", e)
}

// A site makes the sandboxes of one job: the base with some changes on top, as setup would leave it.
type site struct {
	Executor
	work        *queue.Work
	environment *pb.Environment
	// files must not change. The job works on a view of its own.
	files *tree.View
}

func (e Executor) site(work *queue.Work, view *tree.View) site {
	return site{Executor: e, work: work, environment: runs.Environment(work.Run()), files: tree.NewView(view.Base, view.Changes())}
}

// altered reports whether a plan has changed the image or the setup.
func (s site) altered() bool {
	return !proto.Equal(s.environment, s.work.Run().GetSpec().GetEnvironment())
}

// onOwnImage reports whether the sandbox starts from the image that the baseline does.
func (s site) onOwnImage() bool {
	return !s.altered() && (s.environment.GetDockerfile() == "" || len(s.files.Changes()) == 0)
}

// A room is an open sandbox.
type room struct {
	*sandbox.Box
	inputs inputs
	// baseImage is the one prepared from the base, even if setup was then run again.
	baseImage string
}

// open gives a sandbox. If the changes touch what setup used, setup is run again
// on them, so that nothing in it is a copy of the old code or its old dependencies.
func (s site) open(ctx context.Context) (room, error) {
	r, err := s.openBase(ctx)
	changes := s.files.Changes()
	if err != nil || s.environment.GetSetup() == "" {
		return r, err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.GetPath())
	}
	// On top of the old image, a dependency that was dropped or the copy of a deleted file would still be there.
	afresh := slices.ContainsFunc(paths, manifest.Is) || r.inputs.lost(paths, s.files.Base.Paths(), s.files.Has)
	if !afresh && !r.inputs.affected(paths, s.files.Base.Paths(), s.files.Has) {
		return r, nil
	}
	r.Close()
	hosts := slices.Concat(s.knownHosts(), r.inputs.hosts)
	onChanges := preparation{site: s, changes: changes, hosts: hosts, failedOnBase: r.inputs.failedLines}
	spec := sandbox.Spec{Prepare: onChanges.run, Key: s.key(s.source(), s.changeDigest())}
	if !afresh {
		spec.From = s.key(s.source())
	}
	again, err := s.enter(ctx, spec)
	again.baseImage = r.baseImage
	return again, err
}

// openForWork is for the model, which must get in even when its earlier work has broken setup.
func (s site) openForWork(ctx context.Context) (room, error) {
	r, err := s.open(ctx)
	if _, broken := errors.AsType[setupError](err); broken && len(s.files.Changes()) > 0 {
		work := s.files.Changes()
		s.files = tree.NewView(s.files.Base, nil)
		if r, err = s.openBase(ctx); err == nil {
			err = write(ctx, r.Box, work)
		}
	}
	if err == nil {
		err = s.startServices(ctx, r)
	}
	if err != nil && r.Box != nil {
		r.Close()
	}
	return r, err
}

// openBase is open without running setup again.
func (s site) openBase(ctx context.Context) (room, error) {
	hosts := []string{"*"}
	if s.environment.GetDockerfile() != "" && len(s.files.Changes()) > 0 { // the image holds the model's work
		hosts = s.knownHosts()
	}
	spec := sandbox.Spec{Prepare: preparation{site: s, hosts: hosts}.run, Key: s.key(s.source())}
	if s.environment.GetSetup() != "" && s.work.Run().GetSource() != nil {
		spec.From = s.key(s.dependencies())
		spec.Seeds = spec.From
	}
	r, err := s.enter(ctx, spec)
	if err == nil {
		r.baseImage = r.Image
		if err = write(ctx, r.Box, s.files.Changes()); err != nil {
			r.Close()
		}
	}
	return r, err
}

// knownHosts are all that setup may reach when it runs what the model wrote.
func (s site) knownHosts() []string {
	return append(runs.Hosts(s.work.Run()), s.work.Run().GetBaseline().GetSetupHosts()...)
}

func (s site) enter(ctx context.Context, spec sandbox.Spec) (r room, err error) {
	backend, allowed := s.Backends[s.environment.GetSandbox()]
	if !allowed {
		return r, queue.Stop(pb.Cause_CAUSE_SETUP, "the run needs %s, and its executor was started with another --sandbox", s.environment.GetSandbox())
	}
	way := s.network(ctx, s.work, []string{"*"})
	defer way.Close()
	if len(s.files.Changes()) > 0 {
		way.Hosts = s.knownHosts()
	}
	spec.Run, spec.Tenant, spec.Environment, spec.Progress = s.work.Run().GetId(), s.work.Run().GetTenant(), s.environment, way.note
	if run := s.work.Run(); run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_TRIAL { // whose store may last only as long as it does
		spec.Source = run.GetSource().GetArchive().GetScope()
	}
	if s.environment.GetDockerfile() != "" {
		spec.Build = sandbox.Build{Key: s.source() + s.changeDigest(), Files: s.buildContext, Ignore: prose.Decoded(s.files.Text(".dockerignore")), Proxy: way}
	}
	if r.Box, err = timedOpen(ctx, backend, spec); err != nil {
		return r, s.classify(err, way.explain(nil))
	}
	if r.inputs, err = recallInputs(ctx, r.Box); err != nil {
		r.Close()
	}
	r.inputs.hosts = append(r.inputs.hosts, way.hostsReached()...)
	return r, err
}

func timedOpen(ctx context.Context, backend sandbox.Backend, spec sandbox.Spec) (*sandbox.Box, error) {
	ctx, span := telemetry.Start(ctx, "open sandbox")
	started, kind, prepare := time.Now(), "prepared", spec.Prepare
	spec.Prepare = func(ctx context.Context, box *sandbox.Box) error {
		kind = "setup"
		return prepare(ctx, box)
	}
	box, err := backend.Open(ctx, spec)
	if span.Finish(err); err == nil {
		telemetry.SandboxStart.WithLabelValues(kind).Observe(time.Since(started).Seconds())
	}
	return box, err
}

// classify tells what a person or a plan must change from what may pass.
func (s site) classify(err error, refusals string) error {
	switch unusable, ok := errors.AsType[*sandbox.UnusableError](err); {
	case ok && unusable.Passing:
		return queue.Park(0, unusable)
	case ok:
		return setupErrorf("%s%s", strings.TrimSpace(unusable.Reason), refusals)
	}
	return err
}

// startServices starts them afresh.
func (s site) startServices(ctx context.Context, r room) error {
	if r.Services == nil {
		return nil
	}
	err := r.Services.Restart(ctx)
	if ended := r.Err(); ended != nil { // which would explain any failure of theirs
		return ended
	}
	return s.classify(err, "")
}

func (s site) buildContext(w *tar.Writer, keep func(string) bool) error {
	base := slices.DeleteFunc(slices.Clone(s.files.Base.Entries()), func(file *zip.File) bool { return s.files.Change(file.Name) != nil || !keep(file.Name) })
	changes := slices.DeleteFunc(s.files.Changes(), func(change *pb.Change) bool { return !keep(change.GetPath()) })
	return errors.Join(addBase(w, base, baseTime), addChanges(w, changes))
}

// key names a prepared sandbox, by all that shapes it but the image.
func (s site) key(files ...string) string {
	const layout = 2 // of what the guest keeps
	e := s.environment
	return fmt.Sprintf("%d %q %q %q %q %q", layout, e.GetSetup(), sandbox.Variables(e.GetEnv()), e.GetWorkdir(), e.GetWorkspace(), files)
}

func (s site) source() string { return s.work.Run().GetSource().GetArchive().GetSha256() }

func (s site) changeDigest() string {
	digest := sha256.New()
	for _, change := range s.files.Changes() {
		_, _ = fmt.Fprintf(digest, "%q %d %x\n", change.GetPath(), change.GetMode(), sha256.Sum256(change.GetContent()))
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// dependencies is the same for the commits of one repository that have the same manifests.
func (s site) dependencies() string {
	var text strings.Builder
	for _, name := range s.files.Base.Paths() {
		if manifest.Is(name) {
			fmt.Fprintln(&text, name, s.files.Base.Entry(name).CRC32)
		}
	}
	return s.work.Run().GetSource().GetOrigin() + "\n" + text.String()
}
