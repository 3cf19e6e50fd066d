package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// A session is the standard input and output of a program in a pod. It lasts no longer than the pod.
type session struct {
	*io.PipeReader
	input *io.PipeWriter
	end   context.CancelFunc
	err   atomic.Pointer[error]
}

func (p *pod) openSession(container string, command ...string) (*session, error) {
	program, err := p.program(&core.PodExecOptions{Container: container, Command: command, Stdin: true, Stdout: true})
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(p.life)
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	s := &session{PipeReader: output, input: input, end: end}
	go func() {
		err := cmp.Or(program.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout}), io.EOF)
		s.err.Store(&err)
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return s, nil
}

func (s *session) Write(p []byte) (int, error) { return s.input.Write(p) }

func (s *session) Close() error {
	s.end()
	return errors.Join(s.input.Close(), s.PipeReader.Close())
}

// failure is why the session has ended, or nil.
func (s *session) failure() error {
	err := s.err.Load()
	if err == nil {
		return nil
	}
	if refused, isRefusal := errors.AsType[*httpstream.UpgradeFailureError](*err); isRefusal {
		return refused.Cause
	}
	return *err
}

// run waits for a program that prints nothing of interest.
func (p *pod) run(ctx context.Context, container string, command ...string) error {
	program, err := p.program(&core.PodExecOptions{Container: container, Command: command, Stdout: true})
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, requestTime)
	defer stop()
	return program.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: io.Discard})
}

// program uses WebSockets, or the older SPDY where a cluster or a proxy refuses them.
func (p *pod) program(options *core.PodExecOptions) (remotecommand.Executor, error) {
	c := p.cluster
	address := c.pods("POST").Name(p.name).SubResource("exec").VersionedParams(options, c.codec).URL()
	current, err := remotecommand.NewWebSocketExecutor(c.config, "GET", address.String())
	if err != nil {
		return nil, err
	}
	older, err := remotecommand.NewSPDYExecutor(c.config, "POST", address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(current, older, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}
