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
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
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

// A factory makes the sandboxes of one job: the base with some changes on top, as setup would leave it.
type factory struct {
	Executor
	work        *queue.Work
	environment *pb.Environment
	// files must not change. The job works on a view of its own.
	files *tree.View
}

func (e Executor) factory(work *queue.Work, view *tree.View) factory {
	return factory{
		Executor:    e,
		work:        work,
		environment: runs.Environment(work.Run()),
		files:       tree.NewView(view.Base, view.Changes()),
	}
}

// altered reports whether a plan has changed the image or the setup.
func (f factory) altered() bool {
	return !proto.Equal(f.environment, f.work.Run().GetSpec().GetEnvironment())
}

// onOwnImage reports whether the sandbox starts from the image that the baseline does.
func (f factory) onOwnImage() bool {
	return !f.altered() && (f.environment.GetDockerfile() == "" || len(f.files.Changes()) == 0)
}

// A session is an open sandbox.
type session struct {
	*sandbox.Box
	inputs inputs
	// baseImage is the one prepared from the base, even if setup was then run again.
	baseImage string
}

// open gives a sandbox. If the changes touch what setup used, setup is run again
// on them, so that nothing in it is a copy of the old code or its old dependencies.
func (f factory) open(ctx context.Context) (session, error) {
	sess, err := f.openBase(ctx)
	changes := f.files.Changes()
	if err != nil || f.environment.GetSetup() == "" {
		return sess, err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.GetPath())
	}
	// On top of the old image, a dependency that was dropped or the copy of a deleted file would still be there.
	afresh := slices.ContainsFunc(paths, manifest.Is) || sess.inputs.lost(paths, f.files.Base.Paths(), f.files.Has)
	if !afresh && !sess.inputs.affected(paths, f.files.Base.Paths(), f.files.Has) {
		return sess, nil
	}
	sess.Close()
	hosts := slices.Concat(f.knownHosts(), sess.inputs.hosts)
	onChanges := preparation{factory: f, changes: changes, hosts: hosts, failedOnBase: sess.inputs.failedLines}
	spec := sandbox.Spec{Prepare: onChanges.run, Key: f.key(f.source(), f.changeDigest())}
	if !afresh {
		spec.From = f.key(f.source())
	}
	again, err := f.openSession(ctx, spec)
	again.baseImage = sess.baseImage
	return again, err
}

// openForWork is for the model, which must get in even when its earlier work has broken setup.
func (f factory) openForWork(ctx context.Context) (session, error) {
	sess, err := f.open(ctx)
	if _, broken := errors.AsType[setupError](err); broken && len(f.files.Changes()) > 0 {
		work := f.files.Changes()
		f.files = tree.NewView(f.files.Base, nil)
		sess, err = f.openBase(ctx)
		if err == nil {
			err = write(ctx, sess.Box, work)
		}
	}
	if err == nil {
		err = f.startServices(ctx, sess)
	}
	if err != nil && sess.Box != nil {
		sess.Close()
	}
	return sess, err
}

// openBase is open without running setup again.
func (f factory) openBase(ctx context.Context) (session, error) {
	hosts := []string{"*"}
	if f.environment.GetDockerfile() != "" && len(f.files.Changes()) > 0 { // the image holds the model's work
		hosts = f.knownHosts()
	}
	spec := sandbox.Spec{Prepare: preparation{factory: f, hosts: hosts}.run, Key: f.key(f.source())}
	if f.environment.GetSetup() != "" && f.work.Run().GetSource() != nil {
		spec.From = f.key(f.dependencies())
		spec.Seeds = spec.From
	}
	sess, err := f.openSession(ctx, spec)
	if err != nil {
		return sess, err
	}
	sess.baseImage = sess.Image
	err = write(ctx, sess.Box, f.files.Changes())
	if err != nil {
		sess.Close()
	}
	return sess, err
}

// knownHosts are all that setup may reach when it runs what the model wrote.
func (f factory) knownHosts() []string {
	return append(runs.Hosts(f.work.Run()), f.work.Run().GetBaseline().GetSetupHosts()...)
}

func (f factory) openSession(ctx context.Context, spec sandbox.Spec) (sess session, err error) {
	backend, allowed := f.Backends[f.environment.GetSandbox()]
	if !allowed {
		return sess, queue.Stop(pb.Cause_CAUSE_SETUP, "the run needs %s, and its executor was started with another --sandbox",
			f.environment.GetSandbox())
	}
	egress := f.network(ctx, f.work, []string{"*"})
	defer egress.Close()
	if len(f.files.Changes()) > 0 {
		egress.Hosts = f.knownHosts()
	}
	run := f.work.Run()
	spec.Run, spec.Tenant = run.GetId(), run.GetTenant()
	spec.Environment = f.environment
	spec.Progress = egress.note
	if run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_TRIAL { // a trial's store may last only as long as the trial does
		spec.Source = run.GetSource().GetArchive().GetScope()
	}
	if f.environment.GetDockerfile() != "" {
		spec.Build = sandbox.Build{
			Key:    f.source() + f.changeDigest(),
			Files:  f.buildContext,
			Ignore: prose.Decoded(f.files.Text(".dockerignore")),
			Proxy:  egress,
		}
	}
	sess.Box, err = timedOpen(ctx, backend, spec)
	if err != nil {
		return sess, f.classify(err, egress.explain(nil))
	}
	sess.inputs, err = recallInputs(ctx, sess.Box)
	if err != nil {
		sess.Close()
	}
	sess.inputs.hosts = append(sess.inputs.hosts, egress.hostsReached()...)
	return sess, err
}

func timedOpen(ctx context.Context, backend sandbox.Backend, spec sandbox.Spec) (*sandbox.Box, error) {
	ctx, span := telemetry.Start(ctx, "open sandbox")
	started := time.Now()
	kind := "prepared"
	prepare := spec.Prepare
	spec.Prepare = func(ctx context.Context, box *sandbox.Box) error {
		kind = "setup"
		return prepare(ctx, box)
	}
	box, err := backend.Open(ctx, spec)
	span.Finish(err)
	if err == nil {
		telemetry.SandboxStart.WithLabelValues(kind).Observe(time.Since(started).Seconds())
	}
	return box, err
}

// classify tells a failure that a person or a plan must mend from one that is transient.
func (f factory) classify(err error, refusals string) error {
	unusable, ok := errors.AsType[*sandbox.UnusableError](err)
	switch {
	case ok && unusable.Transient:
		return queue.Park(0, unusable)
	case ok:
		return setupErrorf("%s%s", strings.TrimSpace(unusable.Reason), refusals)
	}
	return err
}

// startServices starts them afresh.
func (f factory) startServices(ctx context.Context, sess session) error {
	if sess.Services == nil {
		return nil
	}
	err := sess.Services.Restart(ctx)
	if ended := sess.Err(); ended != nil { // which would explain any failure of theirs
		return ended
	}
	return f.classify(err, "")
}

func (f factory) buildContext(w *tar.Writer, keep func(string) bool) error {
	base := slices.DeleteFunc(slices.Clone(f.files.Base.Entries()), func(file *zip.File) bool {
		return f.files.Change(file.Name) != nil || !keep(file.Name)
	})
	changes := slices.DeleteFunc(f.files.Changes(), func(change *pb.Change) bool { return !keep(change.GetPath()) })
	return errors.Join(addBase(w, base, baseTime), addChanges(w, changes))
}

// key names a prepared sandbox, by all that shapes it but the image.
func (f factory) key(files ...string) string {
	const layout = 2 // of what the guest keeps
	e := f.environment
	return fmt.Sprintf("%d %q %q %q %q %q", layout, e.GetSetup(), sandbox.Variables(e.GetEnv()), e.GetWorkdir(), e.GetWorkspace(), files)
}

func (f factory) source() string { return f.work.Run().GetSource().GetArchive().GetSha256() }

func (f factory) changeDigest() string {
	digest := sha256.New()
	for _, change := range f.files.Changes() {
		_, _ = fmt.Fprintf(digest, "%q %d %x\n", change.GetPath(), change.GetMode(), sha256.Sum256(change.GetContent()))
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// dependencies is the same for the commits of one repository that have the same manifests.
func (f factory) dependencies() string {
	var text strings.Builder
	for _, name := range f.files.Base.Paths() {
		if manifest.Is(name) {
			fmt.Fprintln(&text, name, f.files.Base.Entry(name).CRC32)
		}
	}
	return f.work.Run().GetSource().GetOrigin() + "\n" + text.String()
}
