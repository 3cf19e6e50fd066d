package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/executor/guest"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// services are containers in the pod of one sandbox. See containerFor.
type services struct {
	pod  *pod
	box  *sandbox.Box
	spec sandbox.Spec

	// mu is held while they start.
	mu sync.Mutex
	// starts numbers the containers, as a pod keeps the names of those that have ended.
	starts int
	images []*pb.ImageDigest
}

func (s *services) Names() []string { return backend.ServiceNames(s.spec.Environment) }

// Stop has nothing to do: they end with the pod.
func (s *services) Stop() {}

func (s *services) Images() []*pb.ImageDigest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.images
}

// Restart cannot read which ports an image exposes. So a service that names none starts alone, and is ready when it listens on any.
func (s *services) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.starts > 0 {
		if err := s.pod.run(ctx, keeperContainer, guest.PodProgram, "clear"); err != nil {
			return fmt.Errorf("stop the services: %w", err)
		}
	}
	s.starts++
	declared := s.spec.Environment.GetServices()
	var withPorts []int
	for i, service := range declared {
		if service.GetPort() != 0 {
			withPorts = append(withPorts, i)
		} else if err := s.start(ctx, i); err != nil {
			return err
		}
	}
	if err := s.start(ctx, withPorts...); err != nil {
		return err
	}
	state, _ := s.pod.current()
	s.images = nil
	for i, service := range declared {
		s.images = append(s.images, digestOf(statusOf(state, s.container(i)), service.GetImage()))
	}
	return nil
}

func (s *services) container(i int) string { return fmt.Sprintf("service-%d-%d", i+1, s.starts) }

// start returns once some of the declared services listen.
func (s *services) start(ctx context.Context, which ...int) error {
	if len(which) == 0 {
		return nil
	}
	before, err := s.box.Ports(ctx)
	if err != nil {
		return err
	}
	declared := s.spec.Environment.GetServices()
	var added []core.EphemeralContainer
	for _, i := range which {
		s.spec.Progress("starting "+declared[i].GetName(), true)
		added = append(added, containerFor(declared[i], s.container(i)))
	}
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"ephemeralContainers": added}})
	if err != nil {
		return err
	}
	if err := s.pod.patch(ctx, patch, "ephemeralcontainers"); err != nil {
		return obstacleOfRequest(err).err
	}
	for _, i := range which {
		if err := s.awaitReady(ctx, declared[i], s.container(i), before); err != nil {
			return err
		}
	}
	return nil
}

func (s *services) awaitReady(ctx context.Context, service *pb.Service, container string, before []uint32) error {
	failure := func(state *core.Pod) obstacle { return s.pod.cluster.obstacleOfService(state, service, container) }
	if err := s.pod.await(ctx, s.spec.Progress, failure); err != nil {
		return err
	}
	deadline := time.Now().Add(backend.ServiceStartTime)
	for time.Now().Before(deadline) {
		ready, err := s.listens(ctx, service, before)
		if ready || err != nil {
			return err
		}
		state, _ := s.pod.current()
		if found := failure(state); found.err != nil {
			return found.err
		}
		if err := bus.Sleep(ctx, backend.ServicePollInterval); err != nil {
			return err
		}
	}
	return backend.NotListening(service.GetName(), service.GetPort())
}

func (s *services) listens(ctx context.Context, service *pb.Service, before []uint32) (bool, error) {
	if service.GetPort() != 0 {
		return s.box.Listens(ctx, service.GetPort()), s.box.Err()
	}
	ports, err := s.box.Ports(ctx)
	return slices.ContainsFunc(ports, func(port uint32) bool { return !slices.Contains(before, port) }), err
}

// obstacleOfService says why a service's container has not started, or has failed.
func (s *Settings) obstacleOfService(pod *core.Pod, service *pb.Service, container string) obstacle {
	if ended := s.ending(pod); ended != nil {
		return obstacle{err: ended}
	}
	status := statusOf(pod, container)
	if found := obstacleOfContainer(status); found.err != nil {
		return found
	}
	exit := status.State.Terminated
	switch {
	case exit != nil && exit.ExitCode != 0: // a clean exit may have left a daemon
		return obstacle{err: sandbox.Unusable("the service %s ended: %s", service.GetName(), describeExit(exit))}
	case status.ImageID != "":
		return obstacle{}
	}
	return s.notStarted("the service " + service.GetName())
}
