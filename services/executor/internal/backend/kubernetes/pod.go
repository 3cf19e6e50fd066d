package kubernetes

import (
	"context"
	"fmt"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/executor/guest"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

const (
	// wantedInterval is how often an executor says that it still waits for a pod.
	wantedInterval = 15 * time.Second
	// quietTime is how long an obstacle is not worth a word.
	quietTime = 10 * time.Second
	// reportTime is how long the kubelet may take to say why a pod has ended.
	reportTime = 15 * time.Second
)

// A pod is one that this process has made, and watches.
type pod struct {
	cluster *Cluster
	name    string
	// life ends when the pod is removed.
	life   context.Context
	remove func()

	// These are set once it has started.
	guest        sandbox.Handshake
	session      *session
	architecture string

	mu    sync.Mutex
	state *core.Pod
	// changed is closed when there is a newer state.
	changed chan struct{}
}

// start gives a pod whose guest waits to be booted.
func (c *Cluster) start(ctx context.Context, spec sandbox.Spec) (*pod, error) {
	p, err := c.create(ctx, spec)
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, p.remove)
	defer stopWatching()
	err = p.await(ctx, spec.Progress, c.obstacleOf)
	if err == nil {
		err = p.greet()
	}
	if err != nil {
		p.remove()
		return nil, err
	}
	return p, nil
}

// create waits a little for room in the quota. It waits on while the run has another pod here: to park would end that one's work too.
func (c *Cluster) create(ctx context.Context, spec sandbox.Spec) (*pod, error) {
	since := time.Now()
	for tries := 0; ; tries++ {
		wanted := c.podFor(spec, time.Now())
		created := new(core.Pod)
		// Not abandoned halfway, or a pod could come to exist after its removal.
		err := c.pods("POST").Body(wanted).Timeout(requestTime).Do(context.WithoutCancel(ctx)).Into(created)
		if err == nil {
			return c.adopt(ctx, created, spec.Run), nil
		}
		found := obstacleOfRequest(err)
		if found.kind != final && c.hasPodOf(spec.Run) {
			since = time.Now()
		}
		if time.Since(since) >= patience[found.kind] {
			return nil, found.err
		}
		if tries == 0 {
			spec.Progress("waiting, as "+found.err.Error(), true)
		}
		if err := bus.Sleep(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

func (c *Cluster) hasPodOf(run string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.live {
		if other == run {
			return true
		}
	}
	return false
}

func (c *Cluster) adopt(ctx context.Context, created *core.Pod, run string) *pod {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	p := &pod{cluster: c, name: created.Name, life: life, state: created, changed: make(chan struct{})}
	p.remove = sync.OnceFunc(func() {
		end()
		_ = c.delete(context.WithoutCancel(ctx), p.name) // if this fails, the guest ends with its streams, and a sweep takes the pod
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.live, p)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live[p] = run
	go p.watch()
	return p
}

func (c *Cluster) delete(ctx context.Context, name string) error {
	err := c.pods("DELETE").Name(name).Timeout(requestTime).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// watch keeps the state current. An API server ends each watch after a while, and the pod may go between two.
func (p *pod) watch() {
	for {
		last, _ := p.current()
		events, err := p.cluster.pods("GET").Param("watch", "true").Param("fieldSelector", "metadata.name="+p.name).
			Param("resourceVersion", last.ResourceVersion).Watch(p.life)
		if err == nil {
			for event := range events.ResultChan() {
				if state, isPod := event.Object.(*core.Pod); isPod {
					p.update(state)
				}
			}
			events.Stop()
		}
		if bus.Sleep(p.life, time.Second) != nil {
			return
		}
		state := new(core.Pod)
		err = p.cluster.pods("GET").Name(p.name).Timeout(requestTime).Do(p.life).Into(state)
		if apierrors.IsNotFound(err) {
			last, _ = p.current()
			state = last.DeepCopy()
			state.DeletionTimestamp = new(meta.Now())
			p.update(state)
			return
		}
		if err == nil {
			p.update(state)
		}
	}
}

func (p *pod) update(state *core.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pod) current() (state *core.Pod, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state, p.changed
}

// await returns when there is no obstacle, or one has outlasted its patience.
func (p *pod) await(ctx context.Context, progress func(string, bool), obstacleOf func(*core.Pod) obstacle) error {
	type sighting struct {
		when time.Time
		err  error
	}
	// The first words for an obstacle say most: an older kubelet's back-off gives no cause.
	first := map[obstacleKind]sighting{}
	var told obstacleKind
	started, wanted := time.Now(), time.Now()
	for {
		state, changed := p.current()
		found := obstacleOf(state)
		if found.err == nil || found.kind == final {
			return found.err
		}
		seen, known := first[found.kind]
		if !known {
			seen = sighting{time.Now(), found.err}
			first[found.kind] = seen
		}
		if time.Since(seen.when) >= patience[found.kind] {
			return seen.err
		}
		if time.Since(started) > quietTime && found.kind != told {
			told = found.kind
			progress("waiting, as "+seen.err.Error(), false)
		}
		if time.Since(wanted) > wantedInterval {
			wanted = time.Now()
			p.markWanted(ctx, wanted)
		}
		select {
		case <-changed:
		case <-time.After(time.Second):
		case <-p.life.Done():
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%w while waiting, as %s", context.Cause(ctx), seen.err.Error())
		}
		if p.life.Err() != nil {
			return sandbox.ErrBroken
		}
	}
}

// markWanted keeps a sweep from taking the pod. If it fails, there are more tries before one would.
func (p *pod) markWanted(ctx context.Context, now time.Time) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, wantedAnnotation, now.UTC().Format(time.RFC3339))
	_ = p.patch(ctx, patch)
}

func (p *pod) patch(ctx context.Context, patch []byte, subresource ...string) error {
	return p.cluster.pods("PATCH").SetHeader("Content-Type", string(types.StrategicMergePatchType)).
		Name(p.name).SubResource(subresource...).Body(patch).Timeout(requestTime).Do(ctx).Error()
}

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

// diagnose waits to hear why the pod's streams have closed. It gives nil if the pod was removed, or the cluster says nothing.
func (p *pod) diagnose() error {
	late := time.After(reportTime)
	for p.life.Err() == nil {
		state, changed := p.current()
		if reason := p.cluster.ending(state); reason != nil {
			return reason
		}
		select {
		case <-changed:
		case <-p.life.Done():
		case <-late:
			return nil
		}
	}
	return nil
}
