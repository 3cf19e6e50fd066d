package docker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/image"
	"golang.org/x/sync/errgroup"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor/internal/backend"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// forEver is the timeout of a service's command.
const forEver = 1000 * 24 * time.Hour

// services run beside one sandbox. Each is the child of a guest, so it too ends when its executor does.
type services struct {
	engine *Engine
	spec   sandbox.Spec
	// beside is the container whose loopback they share.
	beside string

	// Stop can come at any time, as when the sandbox is ended for what it wrote.
	mu      sync.Mutex
	stopped bool
	running []*sandbox.Box
	images  []*pb.ImageDigest
}

func (s *services) Images() []*pb.ImageDigest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.images
}

func (s *services) Names() []string { return backend.ServiceNames(s.spec.Environment) }

func (s *services) Stop() {
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	s.closeRunning()
}

func (s *services) closeRunning() {
	s.mu.Lock()
	running := s.running
	s.running = nil
	s.mu.Unlock()

	var closing sync.WaitGroup
	for _, box := range running {
		closing.Go(box.Close)
	}
	closing.Wait()
}

// adopt makes a container one that Stop ends. It reports false if Stop has come first.
func (s *services) adopt(box *sandbox.Box) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.running = append(s.running, box)
	}
	return !s.stopped
}

func (s *services) Restart(ctx context.Context) error {
	s.closeRunning()
	declared := s.spec.Environment.GetServices()
	images := make([]*pb.ImageDigest, len(declared))
	// The first failure ends the others' wait.
	starting, startCtx := errgroup.WithContext(ctx)
	for i, service := range declared {
		starting.Go(func() (err error) {
			defer queue.Catch(&err)
			images[i], err = s.start(startCtx, service)
			return err
		})
	}
	err := starting.Wait()
	if err != nil {
		return s.engine.unlessDown(ctx, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.images = images
	return nil
}

// start returns once a service listens.
func (s *services) start(ctx context.Context, service *pb.Service) (*pb.ImageDigest, error) {
	from, err := s.engine.obtain(ctx, service.GetImage(), s.spec)
	if err != nil {
		return nil, err
	}
	s.spec.Progress("starting "+service.GetName(), true)
	box, _, err := s.engine.start(ctx, from, s.spec, role{privileged: true, bare: true, network: "container:" + s.beside})
	if err != nil {
		return nil, err
	}
	adopted := s.adopt(box)
	if !adopted {
		box.Close()
		return nil, sandbox.ErrBroken
	}
	if err := launch(ctx, box, service, from); err != nil {
		return nil, err
	}
	return s.engine.digestOf(from, service.GetImage()), nil
}

// commandAndPorts gives what the image would have run, and the ports on which it may listen. The service's own settings come first.
func commandAndPorts(service *pb.Service, from image.InspectResponse) (sandbox.Command, []uint32) {
	command := sandbox.Command{
		Argv:      service.GetCommand(),
		Dir:       "/",
		Env:       sandbox.Variables(service.GetEnv()),
		Timeout:   forEver,
		MaxOutput: maxShownOutput,
	}
	ports := []uint32{service.GetPort()}
	if config := from.Config; config != nil {
		command.Dir = cmp.Or(config.WorkingDir, "/")
		if len(command.Argv) == 0 {
			command.Argv = config.Cmd
		}
		command.Argv = slices.Concat(config.Entrypoint, command.Argv)
		for exposed := range config.ExposedPorts {
			port, err := strconv.ParseUint(strings.TrimSuffix(exposed, "/tcp"), 10, 16)
			if err == nil && service.GetPort() == 0 {
				ports = append(ports, uint32(port))
			}
		}
	}
	return command, slices.DeleteFunc(ports, func(port uint32) bool { return port == 0 })
}

// launch runs what the image would have run, and waits until it listens.
func launch(ctx context.Context, box *sandbox.Box, service *pb.Service, from image.InspectResponse) error {
	command, ports := commandAndPorts(service, from)
	if len(ports) == 0 || len(command.Argv) == 0 {
		return sandbox.Unusable("the image of the service %s names no port or no command; "+
			"give it `port` and `command` in greenlight.yaml", service.GetName())
	}
	failed := make(chan error, 1)
	go func() {
		exit, err := box.Exec(context.WithoutCancel(ctx), command)
		if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
			err = sandbox.Unusable("the service %s cannot start: %v", service.GetName(), refusal)
		} else if exit.GetCode() != 0 {
			err = sandbox.Unusable("the service %s ended with exit code %d:\n%s", service.GetName(), exit.GetCode(), exit.GetOutput())
		}
		if err != nil { // a clean exit may have left a daemon
			failed <- err
		}
	}()
	late := time.After(backend.ServiceStartTime)
	listens := func(port uint32) bool { return box.Listens(ctx, port) }
	for !slices.ContainsFunc(ports, listens) {
		select {
		case err := <-failed:
			return err
		case <-late:
			return backend.NotListening(service.GetName(), ports[0])
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(backend.ServicePollInterval):
		}
	}
	return nil
}
