// Package throwawayserver is the executor's side of package throwaway. It holds the sandboxes in which planners and
// reviewers run commands. Nothing but a command's output leaves one.
package throwawayserver

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
)

// A Server opens sessions for those who ask.
type Server struct {
	Bus       *bus.Bus
	Sources   tree.Cache
	Sandboxes environment.Config
	Log       *slog.Logger
}

// backlog is how many requests may wait to be read. One that is dropped is made again.
const backlog = 256

// Serve answers until ctx ends, and then removes its sandboxes. Each session borrows a slot, so it never keeps a job waiting.
func (s Server) Serve(ctx context.Context, borrow queue.Borrow) {
	requests := make(chan *nats.Msg, backlog)
	subscription, err := s.Bus.JS.Conn().ChanQueueSubscribe(bus.ThrowawayOpenSubject("*"), "executors", requests)
	if err != nil {
		s.Log.Error("cannot offer throwaway sandboxes", "error", err)
		return
	}
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer func() { _ = subscription.Unsubscribe() }()
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-requests:
			sessions.Go(func() { s.open(ctx, borrow, request) })
		}
	}
}

// open answers one request and, if that starts a session, sees it to its end.
func (s Server) open(ctx context.Context, borrow queue.Borrow, request *nats.Msg) {
	work, err := s.admit(ctx, request)
	if errors.Is(err, errRefused) {
		respond(request, &workerv1.ThrowawayOpened{Refusal: err.Error()})
		return
	}
	if err != nil { // the worker asks again
		respond(request, new(workerv1.ThrowawayOpened))
		return
	}
	ctx, giveBack, ok := borrow(ctx)
	if !ok {
		respond(request, new(workerv1.ThrowawayOpened))
		return
	}
	defer giveBack()

	name := rand.Text()
	uses := make(chan *nats.Msg, backlog)
	subscription, err := s.Bus.JS.Conn().ChanSubscribe(bus.ThrowawaySubject(bus.ServiceOf(work.Job().GetKind()), name), uses)
	if err != nil {
		respond(request, new(workerv1.ThrowawayOpened))
		return
	}
	respond(request, &workerv1.ThrowawayOpened{Session: name})
	session := &session{server: s, work: work}
	session.serve(ctx, uses)
	_ = subscription.Unsubscribe() // it fails only if the connection has gone too
	session.close(uses)
}

var (
	errRefused = errors.New("this job may have no sandbox")
	// errNotAwaited may pass, as a NATS leader that has been replaced can give an old state.
	errNotAwaited = errors.New("the run does not wait for this job")
)

// admit takes nothing from a request but the job's name. The run's state says whether it gets a sandbox, and which.
func (s Server) admit(ctx context.Context, request *nats.Msg) (*queue.Work, error) {
	open := new(workerv1.OpenThrowaway)
	if err := proto.Unmarshal(request.Data, open); err != nil {
		return nil, errRefused
	}
	record, _, err := s.Bus.Record(ctx, open.GetRunId())
	if err != nil {
		return nil, err
	}
	record = runs.ForJob(record, open.GetJobId())
	if record.GetJob() == nil || record.GetRun().GetId() != open.GetRunId() {
		return nil, errNotAwaited
	}
	kind := record.GetJob().GetKind()
	asksForItsOwn := request.Subject == bus.ThrowawayOpenSubject(bus.ServiceOf(kind))
	plansOrReviews := kind == pb.JobKind_JOB_KIND_PLAN || kind == pb.JobKind_JOB_KIND_REVIEW
	if !plansOrReviews || !asksForItsOwn || !runs.HasThrowaway(record.GetRun()) {
		return nil, errRefused
	}
	return &queue.Work{Record: record, Bus: s.Bus}, nil
}

// respond answers a request, if there is one. The worker gives up by itself on an answer that is lost.
// NATS lets an answer go to any subject that the request names, so one for a run's state would get past the worker's permissions.
func respond(request *nats.Msg, answer proto.Message) {
	if request == nil || !strings.HasPrefix(request.Reply, nats.InboxPrefix) {
		return
	}
	if data, err := proto.Marshal(answer); err == nil {
		_ = request.Respond(data)
	}
}
