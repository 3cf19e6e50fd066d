// Package throwaway lets the planner and the reviewer run commands. The sandbox is an executor's, which they reach by NATS
// requests. It holds no work, so when it is lost another is opened, and only the command in hand is run again.
package throwaway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
)

// Both sides keep to these times.
const (
	// AnswerTime is the longest that an executor holds a request, and the time between a worker's signs of life.
	AnswerTime = 3 * time.Second
	// Silence is how long either side waits for the other before it takes that for dead.
	Silence = 5 * AnswerTime
)

const (
	// patience is how long a command waits for an executor with a free slot. The model can do without one.
	patience  = 30 * time.Second
	retryWait = 250 * time.Millisecond
	// maxLosses is how many sandboxes one command may lose.
	maxLosses = 2
)

// A Sandbox is one job's. It opens at the first command.
type Sandbox struct {
	work *queue.Work
	// subject is the session's, and empty while there is none.
	subject string
	// commands counts those that were sent in the session, and ran those that were run.
	commands, ran uint32
	stopPings     context.CancelFunc
	// unavailable, once set, answers every command, so that the job waits in vain only once.
	unavailable error
}

// For returns a job's sandbox. Close it after use.
func For(work *queue.Work) *Sandbox { return &Sandbox{work: work} }

func (s *Sandbox) run(ctx context.Context, args commandArgs) (string, error) {
	if len(args.Command) > agent.MaxCommand || args.Command == "" {
		return "", agent.Mistakef("the command must be neither empty nor over %d KiB", agent.MaxCommand>>10)
	}
	for range maxLosses {
		if err := s.open(ctx); err != nil {
			return "", err
		}
		used, err := s.await(ctx, args)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil: // its executor has gone, or has given the slot to a job
			s.Close()
		case used.GetFailure() != "":
			s.Close()
			return "", agent.Mistakef("the sandbox failed: %s", used.GetFailure())
		case used.GetRefusal() != "":
			return "", agent.Mistakef("%s", used.GetRefusal())
		default:
			s.ran++
			return used.GetOutput(), nil
		}
	}
	return "", agent.Mistakef("the sandbox was lost while the command ran; go on without it")
}

// open has an executor start a session, unless there is one.
func (s *Sandbox) open(ctx context.Context) error {
	job := s.work.Job()
	service := bus.ServiceOf(job.GetKind())
	deadline := time.Now().Add(patience)
	for s.subject == "" && s.unavailable == nil {
		opened := new(workerv1.ThrowawayOpened)
		err := s.request(ctx, bus.ThrowawayOpenSubject(service), &workerv1.OpenThrowaway{RunId: job.GetRunId(), JobId: job.GetId()}, opened)
		switch {
		case opened.GetSession() != "":
			s.subject, s.commands, s.ran = bus.ThrowawaySubject(service, opened.GetSession()), 0, 0
			s.keepAlive(ctx)
		case opened.GetRefusal() != "":
			s.giveUp(ctx, errors.New(opened.GetRefusal()))
		case time.Now().After(deadline) && err != nil:
			s.giveUp(ctx, fmt.Errorf("no executor answers (%w)", err))
		case time.Now().After(deadline):
			s.giveUp(ctx, errors.New("no executor has a free slot"))
		default:
			if err := bus.Sleep(ctx, retryWait); err != nil {
				return err
			}
		}
	}
	return s.unavailable
}

func (s *Sandbox) giveUp(ctx context.Context, why error) {
	s.work.Journal.Note(ctx, fmt.Sprintf("going on without a throwaway sandbox: %v", why), false)
	s.unavailable = agent.Mistakef("no command can run: %v; go on by reading", why)
}

// keepAlive tells the executor that this worker lives, while the model thinks.
func (s *Sandbox) keepAlive(ctx context.Context) {
	ctx, s.stopPings = context.WithCancel(ctx)
	subject := s.subject
	go func() {
		for bus.Sleep(ctx, AnswerTime) == nil {
			s.tell(subject, new(workerv1.UseThrowaway))
		}
	}()
}

// await sends a command, and again until it has ended. The executor's limits on setup and commands bound that.
func (s *Sandbox) await(ctx context.Context, args commandArgs) (*workerv1.ThrowawayUsed, error) {
	s.commands++
	use := &workerv1.UseThrowaway{Number: s.commands, Command: args.Command, Timeout: durationpb.New(agent.Seconds(args.Timeout))}
	for {
		used := new(workerv1.ThrowawayUsed)
		err := s.request(ctx, s.subject, use, used)
		if err != nil || used.GetOutcome() != nil {
			return used, err
		}
	}
}

func (s *Sandbox) request(ctx context.Context, subject string, request, response proto.Message) error {
	data, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, Silence)
	defer stop()
	answer, err := s.work.Bus.JS.Conn().RequestWithContext(ctx, subject, data)
	if err != nil {
		return err
	}
	return proto.Unmarshal(answer.Data, response)
}

// tell waits for no answer. If the message is lost, the executor goes by the silence.
func (s *Sandbox) tell(subject string, use *workerv1.UseThrowaway) {
	if data, err := proto.Marshal(use); err == nil {
		_ = s.work.Bus.JS.Conn().Publish(subject, data)
	}
}

// Close has the sandbox removed, if one is open.
func (s *Sandbox) Close() {
	if s.subject == "" {
		return
	}
	s.stopPings()
	s.tell(s.subject, &workerv1.UseThrowaway{Close: true})
	s.subject = ""
}
