package environment

import (
	"context"
	"fmt"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// openSession has the run's back end open a sandbox. spec says only how it is prepared.
func (f Factory) openSession(ctx context.Context, spec sandbox.Spec) (*Session, error) {
	kind := f.Environment.GetSandbox()
	backend, allowed := f.config.Backends[kind]
	if !allowed {
		return nil, stopForBackend(fmt.Sprintf("the run needs %s, and its executor was started with another --sandbox", kind))
	}
	egress := f.Egress(ctx, f.imageHosts())
	defer egress.Close()

	box, err := timedOpen(ctx, backend, f.completeSpec(spec, egress))
	if err != nil {
		return nil, classify(err, egress.Explain(nil))
	}
	used, err := recallInputs(ctx, box)
	if err != nil {
		box.Close()
		return nil, err
	}
	used.hosts = append(used.hosts, egress.reachedHosts()...)
	return &Session{Box: box, inputs: used}, nil
}

// completeSpec adds what all sandboxes of the job have in common. A Dockerfile's build goes out through egress.
func (f Factory) completeSpec(spec sandbox.Spec, egress *Egress) sandbox.Spec {
	run := f.work.Run()
	spec.Run = run.GetId()
	spec.Tenant = run.GetTenant()
	spec.Environment = f.Environment
	spec.Progress = egress.note
	if run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_TRIAL { // a trial's store may last only as long as the trial does
		spec.Source = run.GetSource().GetArchive().GetScope()
	}
	if f.Environment.GetDockerfile() != "" {
		spec.Build = f.build(egress)
	}
	return spec
}

func timedOpen(ctx context.Context, backend sandbox.Backend, spec sandbox.Spec) (*sandbox.Box, error) {
	ctx, span := telemetry.Start(ctx, telemetry.SandboxSpan)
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
