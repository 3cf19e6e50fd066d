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
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

const (
	serviceStartTime = 2 * time.Minute
	forEver          = 1000 * 24 * time.Hour
)

// services run beside one sandbox. Each is the child of a guest, so it too ends when its executor does.
type services struct {
	engine *Engine
	spec   sandbox.Spec
	// beside is the container whose loopback they share.
	beside  string
	running []*sandbox.Box
	images  []*pb.ImageDigest
}

func (s *services) Images() []*pb.ImageDigest { return s.images }

func (s *services) Names() (names []string) {
	for _, service := range s.spec.Environment.GetServices() {
		names = append(names, service.GetName())
	}
	return names
}

func (s *services) Stop() {
	var stopping sync.WaitGroup
	for _, box := range s.running {
		if box != nil {
			stopping.Go(box.Close)
		}
	}
	stopping.Wait()
	s.running = nil
}

func (s *services) Restart(ctx context.Context) error {
	s.Stop()
	var starting errgroup.Group
	s.running = make([]*sandbox.Box, len(s.spec.Environment.GetServices()))
	s.images = make([]*pb.ImageDigest, len(s.running))
	for i, service := range s.spec.Environment.GetServices() {
		starting.Go(func() error {
			from, err := s.engine.obtain(ctx, service.GetImage(), s.spec)
			if err != nil {
				return err
			}
			s.images[i] = digestOf(from, service.GetImage())
			s.spec.Progress("starting "+service.GetName(), true)
			if s.running[i], _, err = s.engine.start(ctx, from, s.spec, role{privileged: true, bare: true, network: "container:" + s.beside}); err != nil {
				return err
			}
			return launch(ctx, s.running[i], service, from)
		})
	}
	return s.engine.unlessDown(ctx, starting.Wait())
}

// launch runs what the image would have run, and waits until it listens.
func launch(ctx context.Context, box *sandbox.Box, service *pb.Service, from image.InspectResponse) error {
	command, ports := sandbox.Command{Argv: service.GetCommand(), Dir: "/", Env: sandbox.Variables(service.GetEnv()), Timeout: forEver, MaxOutput: 2000}, []uint32{service.GetPort()}
	if config := from.Config; config != nil {
		if command.Dir = cmp.Or(config.WorkingDir, "/"); len(command.Argv) == 0 {
			command.Argv = config.Cmd
		}
		command.Argv = slices.Concat(config.Entrypoint, command.Argv)
		for exposed := range config.ExposedPorts {
			if port, err := strconv.ParseUint(strings.TrimSuffix(exposed, "/tcp"), 10, 16); err == nil && service.GetPort() == 0 {
				ports = append(ports, uint32(port))
			}
		}
	}
	if ports = slices.DeleteFunc(ports, func(port uint32) bool { return port == 0 }); len(ports) == 0 || len(command.Argv) == 0 {
		return sandbox.Unusable("the image of the service %s names no port or no command; give it `port` and `command` in greenlight.yaml", service.GetName())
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
	for late := time.After(serviceStartTime); !slices.ContainsFunc(ports, func(port uint32) bool { return box.Listens(ctx, port) }); {
		select {
		case err := <-failed:
			return err
		case <-late:
			return sandbox.Unusable("the service %s did not listen on port %d within %s; check its `port` in greenlight.yaml", service.GetName(), ports[0], serviceStartTime)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}
