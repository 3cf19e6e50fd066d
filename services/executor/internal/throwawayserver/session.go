package throwawayserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/throwaway"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/command"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// A session is one job's sandbox, which runs one command at a time.
type session struct {
	server Server
	work   *queue.Work

	// view and box are nil until the first command. While one runs, only it may use them.
	view *tree.View
	box  *environment.Session

	// number is the newest command's. Its outcome comes on running, which is nil once that has been read.
	number  uint32
	running chan *workerv1.ThrowawayUsed
	outcome *workerv1.ThrowawayUsed
	// waiting is the request that has no answer yet, if any.
	waiting *nats.Msg
}

// serve answers requests until the worker closes the session or falls silent, or ctx ends.
func (s *session) serve(ctx context.Context, requests <-chan *nats.Msg) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	silence := time.NewTimer(throwaway.Silence)
	defer silence.Stop()
	progress := time.NewTicker(throwaway.AnswerTime)
	defer progress.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-silence.C:
			return
		case <-progress.C:
			s.answer(new(workerv1.ThrowawayUsed))
		case s.outcome = <-s.running:
			s.running = nil
			if ctx.Err() != nil { // the command was stopped, and the worker runs it again elsewhere
				return
			}
			s.answer(s.outcome)
		case request := <-requests:
			silence.Reset(throwaway.Silence)
			use := new(workerv1.UseThrowaway)
			err := proto.Unmarshal(request.Data, use)
			if err != nil || use.GetClose() {
				return
			}
			s.take(ctx, request, use)
		}
	}
}

// take starts a request's command if that is new, and answers it if that has ended.
func (s *session) take(ctx context.Context, request *nats.Msg, use *workerv1.UseThrowaway) {
	if use.GetNumber() == 0 {
		return
	}
	s.waiting = request
	switch {
	case s.running != nil:
	case use.GetNumber() == s.number:
		s.answer(s.outcome)
	default:
		running := make(chan *workerv1.ThrowawayUsed, 1)
		s.number, s.running = use.GetNumber(), running
		go func() { running <- outcomeOf(s.run(ctx, use)) }()
	}
}

func (s *session) answer(used *workerv1.ThrowawayUsed) {
	respond(s.waiting, used)
	s.waiting = nil
}

// A refusalError leaves the sandbox as it was.
type refusalError struct{ error }

func outcomeOf(output string, err error) *workerv1.ThrowawayUsed {
	if err == nil {
		return &workerv1.ThrowawayUsed{Outcome: &workerv1.ThrowawayUsed_Output{Output: output}}
	}
	reason := agent.Printable(fmt.Sprintf("%.4000v", err))
	if errors.As(err, new(refusalError)) || errors.As(err, new(*sandbox.RefusalError)) {
		return &workerv1.ThrowawayUsed{Outcome: &workerv1.ThrowawayUsed_Refusal{Refusal: reason}}
	}
	return &workerv1.ThrowawayUsed{Outcome: &workerv1.ThrowawayUsed_Failure{Failure: reason}}
}

// run gives the command no proxy, so it reaches no host, not even those that the run's steps may.
func (s *session) run(ctx context.Context, use *workerv1.UseThrowaway) (output string, err error) {
	defer queue.Catch(&err)
	run, err := command.New(s.work.Run().GetSpec(), use.GetCommand(), use.GetTimeout().AsDuration())
	if err != nil {
		return "", refusalError{err}
	}
	if err := s.open(ctx); err != nil {
		return "", err
	}
	exit, err := s.box.Exec(ctx, run)
	if err != nil {
		return "", err
	}
	return command.Report(run, exit, s.box.Memory), nil
}

// open starts the sandbox, with the run's work so far, unless it is open.
func (s *session) open(ctx context.Context) (err error) {
	if s.view == nil {
		s.view, err = s.server.Sources.View(ctx, s.work.Run().GetSource(), s.work.Record.GetChanges())
	}
	if err == nil && s.box == nil {
		s.box, err = s.server.Sandboxes.Factory(s.work, s.view).OpenForWork(ctx)
	}
	return err
}

// close follows serve, once the session's subject has no listener. A worker that waits then asks again, and so learns of the loss at once.
func (s *session) close(unread <-chan *nats.Msg) {
	s.answer(new(workerv1.ThrowawayUsed))
	for len(unread) > 0 {
		respond(<-unread, new(workerv1.ThrowawayUsed))
	}
	if s.running != nil {
		<-s.running
	}
	if s.box != nil {
		s.box.Close()
	}
	if s.view != nil {
		s.view.Close()
	}
}
