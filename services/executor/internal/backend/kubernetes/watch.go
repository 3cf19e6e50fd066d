package kubernetes

import (
	"context"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/greenlight/greenlight/internal/bus"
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
