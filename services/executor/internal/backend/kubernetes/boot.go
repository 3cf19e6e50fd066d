package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/executor/guest"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

func (p *pod) greet() (err error) {
	p.session, err = p.openSession(sandboxContainer, guest.PodProgram, "relay")
	if err != nil {
		return err
	}
	p.guest = sandbox.NewHandshake(p.session)
	silence := time.AfterFunc(time.Minute, func() { _ = p.session.Close() })
	defer silence.Stop()
	greeting, err := p.guest.Greeting()
	if apierrors.IsForbidden(p.session.failure()) {
		return sandbox.BackendUnusable("the cluster refused a session in the sandbox: %v", p.session.failure())
	}
	if err != nil {
		return fmt.Errorf("%w: its guest does not answer: %w", sandbox.ErrBroken, err)
	}
	p.architecture = greeting.GetArchitecture()
	return nil
}

// boot makes the pod a sandbox, with a layer unless that is nil. It removes the pod if it fails.
func (p *pod) boot(ctx context.Context, spec sandbox.Spec, from *layer, forSetup bool) (*sandbox.Box, error) {
	provisions := p.cluster.Provisions
	trusted, onlineEnv, err := provisions.Trust(guest.PodHome)
	if err != nil {
		p.remove()
		return nil, err
	}
	order := &guestv1.Boot{Workspaces: []string{agent.Root, backend.SpareWorkspace}, Files: map[string][]byte{}, ForSetup: forSetup}
	if wanted := spec.Environment.GetWorkspace(); wanted != "" {
		order.Workspaces = []string{wanted}
	}
	maps.Copy(order.Files, trusted)
	maps.Copy(order.Files, provisions.Files)
	if from != nil {
		order.LayerSize = from.size
	}

	box, booted, err := p.handshake(ctx, order, from)
	if err != nil {
		p.remove()
		return nil, err
	}
	if unwritten := booted.GetUnwritten(); len(unwritten) > 0 && forSetup {
		spec.Progress("the image's user may not write these of the operator's files, so they are left out: "+prose.Some(unwritten), false)
	}
	box.Diagnose = sync.OnceValue(p.diagnose)
	box.Memory = p.cluster.Memory
	box.Workspace = booted.GetWorkspace()
	box.OnlineEnv = onlineEnv
	box.Env = provisions.EnvFor(spec.Environment)
	return box, nil
}

func (p *pod) handshake(ctx context.Context, order *guestv1.Boot, from *layer) (*sandbox.Box, *guestv1.Booted, error) {
	ctx, stop := context.WithTimeout(ctx, startPatience)
	defer stop()
	stopWatching := context.AfterFunc(ctx, p.remove)
	defer stopWatching()
	booted, err := p.guest.Boot(order, from)
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return nil, nil, sandbox.Unusable("the sandbox cannot be made: %v", refusal)
	}
	if err != nil {
		return nil, nil, cmp.Or(p.diagnose(), fmt.Errorf("%w while it started: %w", sandbox.ErrBroken, err))
	}
	if !slices.Contains(order.GetWorkspaces(), booted.GetWorkspace()) {
		return nil, nil, fmt.Errorf("%w: its guest gave a bad answer", sandbox.ErrBroken)
	}
	box, err := sandbox.Connect(ctx, p.guest, p.remove)
	return box, booted, err
}
