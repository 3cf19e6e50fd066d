package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A user takes one run from its creation to its end, on whichever gateway answers, and notes all that was acknowledged.
type user struct {
	*cluster
	task, id string
	attempts int
	push     bool
	gateway  int
	// child, if set, forks this run while it waits at its diff gate.
	child *user
	// corrects is set for the course of that name.
	corrects bool
	// parent, if set, is the run that this one follows up.
	parent *pb.Run

	mu sync.Mutex
	// approving is when each plan's approval was first sent.
	approving map[int]time.Time
	answers   map[string]pb.Answer
	cancelled bool
	// lostSummaries counts those before the last that the endpoint did not give.
	lostSummaries int
	cursors       []uint64
}

// A course is the road that a run takes. It ends the task's name, which is how the model knows it.
type course string

const (
	once course = "once"
	// twice goes through a red check and a second plan, and paired makes two attempts at each of those plans.
	twice  course = "twice"
	paired course = "paired-twice"
	// steered goes once, with a message and a question on the way.
	steered course = "steered"
	// forked adds a step to a run that went once.
	forked course = "forked"
	// corrected goes once, and then through a patch and feedback for the executor.
	corrected course = "corrected"
)

func (c *cluster) newUser(n int, road course, push bool) *user {
	u := &user{
		cluster:   c,
		task:      fmt.Sprintf("task-%d-%s", n, road),
		attempts:  1,
		push:      push,
		corrects:  road == corrected,
		gateway:   n,
		approving: map[int]time.Time{},
		answers:   map[string]pb.Answer{},
	}
	if road == paired {
		u.attempts = 2
	}
	return u
}

func authorized(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

// insist repeats a call, on each gateway in turn, until one gives an answer that will not pass.
func (c *cluster) insist(gateway int, call func(context.Context, pb.RunServiceClient) error) (err error) {
	c.await("a gateway to answer", func() bool {
		ctx, stop := context.WithTimeout(authorized(c.Context()), 10*time.Second)
		defer stop()
		err, gateway = call(ctx, c.gateways[gateway%len(c.gateways)]), gateway+1
		return !passing(err)
	})
	return err
}

func passing(err error) bool {
	return slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.ResourceExhausted}, status.Code(err))
}

func (u *user) spec() *pb.RunSpec {
	return &pb.RunSpec{
		Task:        u.task,
		Attempts:    uint32(u.attempts),
		Checks:      []string{"sleep 0.2; grep -q done log"},
		Environment: &pb.Environment{Image: testbed.BareImage},
	}
}

func (u *user) create() error {
	request := &pb.CreateRunRequest{
		Spec:           u.spec(),
		Source:         &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: u.originURL}},
		IdempotencyKey: u.task,
	}
	if u.push {
		request.Spec.Publish = &pb.Publish{}
	}
	return u.insist(u.gateway, func(ctx context.Context, api pb.RunServiceClient) error {
		response, err := api.CreateRun(ctx, request)
		u.id = response.GetRun().GetId()
		return err
	})
}

// watch gives each event to see, resuming as often as it takes.
func (u *user) watch(see func(*pb.WatchRunResponse) error) error {
	request := &pb.WatchRunRequest{RunId: u.id}
	for heard := time.Now(); time.Since(heard) < 3*time.Minute && u.Context().Err() == nil; u.gateway++ {
		ctx, stop := context.WithTimeout(authorized(u.Context()), 5*time.Second) // a paused gateway never says so
		stream, err := u.gateways[u.gateway%len(u.gateways)].WatchRun(ctx, request)
		for err == nil {
			var event *pb.WatchRunResponse
			event, err = stream.Recv()
			if err == nil {
				request.After, heard, err = event.GetCursor(), time.Now(), see(event)
			}
		}
		stop()
		if errors.Is(err, io.EOF) {
			return nil
		} else if !passing(err) {
			return err
		}
		_ = bus.Sleep(u.Context(), 50*time.Millisecond)
	}
	return errors.New("the run has stalled")
}

// A race is what a user does at one gate, in place of a plain approval.
type race func(*user, *pb.Run) error

// follow answers each gate, with a race if one is offered.
func (u *user) follow(races <-chan race) (last *pb.Run, err error) {
	err = u.watch(func(event *pb.WatchRunResponse) error {
		u.cursors, last = append(u.cursors, event.GetCursor()), cmp.Or(event.GetRun(), last)
		u.noteHold(last)
		switch run := event.GetRun(); {
		case isSteered(u.task) && (runs.Working(run) || run.GetQuestion() == questionText):
			return u.steer(run)
		case run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION:
			return errors.New("the run needs attention: " + run.GetReason())
		case run.GetApproval() == nil || u.cancelled: // a cancel that took long has let the run reach another gate
			return nil
		}
		if u.wantsRefresh(last) {
			_, err := u.refresh(movedOnce)
			return err
		}
		if u.wantsCorrection(last) {
			return u.correct(last)
		}
		if u.child != nil && last.GetApproval().GetGate() == pb.Gate_GATE_DIFF {
			if err := u.child.forkFrom(u.id); err != nil {
				return fmt.Errorf("fork it: %w", err)
			}
		}
		select {
		case do := <-races:
			return do(u, last)
		default:
			return u.answer(u.gateway, last, pb.Answer_ANSWER_APPROVE)
		}
	})
	return last, err
}

func (u *user) answer(gateway int, run *pb.Run, answer pb.Answer) error {
	approval := run.GetApproval().GetId()
	u.mu.Lock()
	if answer == pb.Answer_ANSWER_APPROVE && run.GetApproval().GetGate() == pb.Gate_GATE_PLAN {
		u.approving[len(run.GetPlans())] = time.Now()
	}
	u.mu.Unlock()
	err := u.insist(gateway, func(ctx context.Context, api pb.RunServiceClient) (err error) {
		switch answer {
		case pb.Answer_ANSWER_APPROVE:
			_, err = api.Approve(ctx, &pb.ApproveRequest{RunId: u.id, ApprovalId: approval})
		case pb.Answer_ANSWER_REJECT:
			_, err = api.Reject(ctx, &pb.RejectRequest{RunId: u.id, ApprovalId: approval})
		default:
			_, err = api.CancelRun(ctx, &pb.CancelRunRequest{RunId: u.id})
		}
		return err
	})
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case err != nil:
	case answer == pb.Answer_ANSWER_UNSPECIFIED:
		u.cancelled = true
	case u.answers[approval] != pb.Answer_ANSWER_UNSPECIFIED:
		return errors.New("an approval and a rejection were both acknowledged")
	default:
		u.answers[approval] = answer
	}
	return err
}

// approveThenCancel has a cancel meet the job that the approval starts, at about the time of its claim.
func (u *user) approveThenCancel(run *pb.Run) error {
	if err := u.answer(u.gateway, run, pb.Answer_ANSWER_APPROVE); err != nil {
		return err
	}
	err := u.answer(u.gateway+1, run, pb.Answer_ANSWER_UNSPECIFIED)
	if status.Code(err) == codes.FailedPrecondition { // the run has been delivered
		return nil
	}
	return err
}

// answerAtOnce sends an approval and a rejection together, and perhaps a cancel.
func (u *user) answerAtOnce(run *pb.Run, cancel bool) error {
	var racers errgroup.Group
	answers := []pb.Answer{pb.Answer_ANSWER_APPROVE, pb.Answer_ANSWER_REJECT}
	if cancel {
		answers = append(answers, pb.Answer_ANSWER_UNSPECIFIED)
	}
	for i, answer := range answers {
		racers.Go(func() error {
			if err := u.answer(u.gateway+i, run, answer); status.Code(err) != codes.FailedPrecondition {
				return err
			}
			return nil
		})
	}
	return racers.Wait()
}
