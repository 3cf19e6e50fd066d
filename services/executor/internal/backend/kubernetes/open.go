package kubernetes

import (
	"context"
	"errors"
	"io"

	"github.com/docker/go-units"
	"k8s.io/apimachinery/pkg/util/validation"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// maxSetups bounds one Open. It takes more than one if nodes hold different images under the same name.
const maxSetups = 4

// errEarlierLayer means that setup has failed on top of Spec.From, and should be tried on the bare image.
var errEarlierLayer = errors.New("the earlier layer does not serve")

// Open implements sandbox.Backend. Only a running pod tells which image a name stands for. So one is started, and
// becomes the sandbox if there is a layer for its image. Otherwise Spec.Prepare runs in it, and another is started.
func (c *Cluster) Open(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	if err := checkEnvironment(spec.Environment); err != nil {
		return nil, err
	}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	for setups := 0; setups <= maxSetups; {
		p, err := c.start(ctx, spec)
		if err != nil {
			return nil, err
		}
		key := p.layerKey(spec.Tenant, spec.Key)
		if kept := c.Layers.open(key); kept != nil {
			return p.openSandbox(ctx, spec, kept)
		}
		prepared, err := p.prepareOrWait(ctx, spec, key)
		if errors.Is(err, errEarlierLayer) {
			spec.Progress("the earlier setup does not serve; setting up from nothing", false)
			spec.From = ""
		} else if err != nil {
			return nil, err
		}
		if prepared {
			setups++
		}
	}
	return nil, sandbox.Unusable("each pod gets another image for %s; name it by its digest", spec.Environment.GetImage())
}

func checkEnvironment(environment *pb.Environment) error {
	if environment.GetDockerfile() != "" {
		return sandbox.Unusable("a pod cannot build %s. Build it elsewhere, push it where the cluster can pull, and give its name with --image",
			environment.GetDockerfile())
	}
	for _, service := range environment.GetServices() {
		if len(validation.IsDNS1123Label(service.GetName())) > 0 {
			return sandbox.Unusable("in a pod, the service %s needs a name of only letters, digits and inner hyphens", service.GetName())
		}
	}
	return nil
}

// layerKey has the architecture, as one digest can stand for an image of each.
func (p *pod) layerKey(tenant, key string) string {
	state, _ := p.current()
	return hash(tenant, digestOf(statusOf(state, sandboxContainer), "").GetId(), p.architecture, key)
}

// openSandbox takes over the pod and the layer.
func (p *pod) openSandbox(ctx context.Context, spec sandbox.Spec, kept *layer) (*sandbox.Box, error) {
	defer kept.Close()
	box, err := p.boot(ctx, spec, kept, false)
	if err != nil {
		return nil, err
	}
	if err := p.cluster.Layers.hold(kept.id, spec.Source); err != nil {
		box.Close()
		return nil, err
	}
	state, _ := p.current()
	box.Image = "sha256:" + kept.id
	box.BaseImage = digestOf(statusOf(state, sandboxContainer), spec.Environment.GetImage())
	if len(spec.Environment.GetServices()) > 0 {
		box.Services = &services{pod: p, box: box, spec: spec}
	}
	return box, nil
}

// prepareOrWait lets one of the jobs that want a layer make it, while the rest wait. It reports whether this one tried.
func (p *pod) prepareOrWait(ctx context.Context, spec sandbox.Spec, key string) (bool, error) {
	locks := &p.cluster.layerLocks
	unlock, locked := locks.TryLock(key)
	if !locked {
		p.remove() // setup may take long
		return false, locks.Wait(ctx, key)
	}
	defer unlock()
	return true, p.prepare(ctx, spec)
}

// prepare runs Spec.Prepare in the pod, keeps the outcome, and removes the pod.
func (p *pod) prepare(ctx context.Context, spec sandbox.Spec) error {
	defer p.remove()
	layers := &p.cluster.Layers
	keys := []string{p.layerKey(spec.Tenant, spec.Key)}
	if made := layers.open(keys[0]); made != nil { // by a job that has just finished
		return made.Close()
	}
	var earlier *layer
	if spec.From != "" {
		earlier = layers.open(p.layerKey(spec.Tenant, spec.From))
	}
	if earlier != nil {
		defer earlier.Close()
	} else if spec.Seeds != "" {
		keys = append(keys, p.layerKey(spec.Tenant, spec.Seeds))
	}
	box, err := p.boot(ctx, spec, earlier, true)
	if err != nil {
		return err
	}
	defer box.Close()
	box.Kept = true
	err = spec.Prepare(ctx, box)
	switch {
	case err != nil && earlier != nil && ctx.Err() == nil: // not every setup can run twice in one place
		return errEarlierLayer
	case errors.Is(err, sandbox.ErrMemory):
		return sandbox.Unusable("in setup, %v", err)
	case err != nil:
		return err
	}
	spec.Progress("saving what setup changed", true)
	err = layers.save(keys, spec.Source, func(to io.Writer) error { return box.Capture(ctx, to, layers.maxSize()) })
	if errors.Is(err, sandbox.ErrLayerTooLarge) {
		return sandbox.Unusable("setup changed more than %s, compressed; use an --image that has more of it",
			units.BytesSize(float64(layers.maxSize())))
	}
	if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
		return sandbox.Unusable("cannot save what setup changed: %v", refusal)
	}
	return err
}
