package kubernetes

import (
	"context"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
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

func (p *pod) patch(ctx context.Context, patch []byte, subresource ...string) error {
	return p.cluster.pods("PATCH").SetHeader("Content-Type", string(types.StrategicMergePatchType)).
		Name(p.name).SubResource(subresource...).Body(patch).Timeout(requestTime).Do(ctx).Error()
}
