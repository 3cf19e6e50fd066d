package web

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// An action is a form that was sent about a run. Its methods each make one call, and give the run to go to.
type action struct {
	api  pb.RunServiceClient
	me   person
	form url.Values
	// id is the run's, and gate is what was on the screen.
	id, gate, message string
}

// actions are by the value of the button that was pressed.
var actions = map[string]func(action, context.Context) (*pb.Run, error){
	"approve":  action.approve,
	"edit":     action.approveEdited,
	"revise":   action.revise,
	"reject":   action.reject,
	"restore":  action.restore,
	"continue": action.resume,
	"tell":     action.tell,
	"cancel":   action.cancel,
	"refresh":  action.refresh,
	"followup": action.followUp,
}

var errStale = refusal.Precondition("the page was out of date")

func (a action) approve(ctx context.Context) (*pb.Run, error) {
	return a.decided(a.api.Approve(ctx, &pb.ApproveRequest{RunId: a.id, ApprovalId: a.gate, Message: a.message}))
}

func (a action) approveEdited(ctx context.Context) (*pb.Run, error) {
	return a.decided(a.api.Approve(ctx, &pb.ApproveRequest{RunId: a.id, ApprovalId: a.gate, EditedPlan: editorOf(a.form).plan()}))
}

func (a action) revise(ctx context.Context) (*pb.Run, error) {
	if a.message == "" {
		return nil, refusal.Invalidf("to send it back, say what should be different")
	}
	request := &pb.ReviseRequest{RunId: a.id, ApprovalId: a.gate, Message: a.message, KeepPlan: a.form.Has("keep_plan")}
	return a.decided(a.api.Revise(ctx, request))
}

func (a action) reject(ctx context.Context) (*pb.Run, error) {
	return a.decided(a.api.Reject(ctx, &pb.RejectRequest{RunId: a.id, ApprovalId: a.gate, Message: a.message}))
}

// decided tells a second click from a stale page. To the API, the answer that someone else gave first is a harmless repeat too.
func (a action) decided(response interface{ GetRun() *pb.Run }, err error) (*pb.Run, error) {
	if err != nil {
		return nil, err
	}
	decision := runs.DecisionOn(response.GetRun(), a.gate)
	if decision.GetActor() != a.me.GetActor() || decision.GetMessage() != a.message {
		return nil, errStale
	}
	return response.GetRun(), nil
}

func (a action) restore(ctx context.Context) (*pb.Run, error) {
	number, _ := strconv.ParseUint(a.form.Get("revision"), 10, 32) // the API refuses zero
	request := &pb.RestoreRevisionRequest{RunId: a.id, Revision: uint32(number)}
	request.Seen = &pb.RestoreRevisionRequest_ApprovalId{ApprovalId: a.gate}
	stopped := stopTime(a.gate)
	if stopped != nil {
		request.Seen = &pb.RestoreRevisionRequest_UpdateTime{UpdateTime: stopped}
	}
	response, err := a.api.RestoreRevision(ctx, request)
	return response.GetRun(), err
}

func (a action) resume(ctx context.Context) (*pb.Run, error) {
	limits, err := limitsOf(a.form)
	if err != nil {
		return nil, err
	}
	stopped := stopTime(a.gate)
	if stopped == nil {
		return nil, errStale
	}
	response, err := a.api.ContinueRun(ctx, &pb.ContinueRunRequest{RunId: a.id, Message: a.message, Limits: limits, UpdateTime: stopped})
	if status.Code(err) == codes.FailedPrecondition {
		run, _ := a.current(ctx)
		if a.hasAnswered(run, stopped.AsTime()) {
			return run, nil
		}
	}
	return response.GetRun(), err
}

// hasAnswered reports whether a first click has already given this answer to a model's question.
func (a action) hasAnswered(run *pb.Run, asked time.Time) bool {
	for _, message := range run.GetMessages() {
		if message.GetTime().AsTime().After(asked) {
			return message.GetActor() == a.me.GetActor() && message.GetText() == a.message
		}
	}
	return false
}

func (a action) tell(ctx context.Context) (*pb.Run, error) {
	response, err := a.api.TellRun(ctx, &pb.TellRunRequest{RunId: a.id, Text: a.message, IdempotencyKey: idempotencyKey(a.form)})
	return response.GetRun(), err
}

func (a action) current(ctx context.Context) (*pb.Run, error) {
	response, err := a.api.GetRun(ctx, &pb.GetRunRequest{RunId: a.id})
	return response.GetRun(), err
}

// checkGate is for the calls that cannot name a gate themselves. It lets through a repeat that the API will take as one.
func (a action) checkGate(ctx context.Context, isRepeat func(*pb.Run) bool) error {
	if a.gate == "" {
		return nil
	}
	run, err := a.current(ctx)
	if err == nil && gateOf(run) != a.gate && !isRepeat(run) {
		return errStale
	}
	return err
}

func (a action) cancel(ctx context.Context) (*pb.Run, error) {
	isCancelled := func(run *pb.Run) bool { return run.GetState() == pb.RunState_RUN_STATE_CANCELLED }
	if err := a.checkGate(ctx, isCancelled); err != nil {
		return nil, err
	}
	response, err := a.api.CancelRun(ctx, &pb.CancelRunRequest{RunId: a.id, Message: a.message})
	return response.GetRun(), err
}

func (a action) refresh(ctx context.Context) (*pb.Run, error) {
	isRefreshing := func(run *pb.Run) bool { return runs.Working(run) && run.GetMerge().GetActor() == a.me.GetActor() }
	if err := a.checkGate(ctx, isRefreshing); err != nil {
		return nil, err
	}
	response, err := a.api.RefreshRun(ctx, &pb.RefreshRunRequest{RunId: a.id})
	switch response.GetOutcome() {
	case pb.RefreshOutcome_REFRESH_OUTCOME_UP_TO_DATE:
		return nil, refusal.Precondition("the work is already on the tip of its base.")
	case pb.RefreshOutcome_REFRESH_OUTCOME_CONTAINED:
		return nil, refusal.Precondition("the base already holds this work.")
	}
	return response.GetRun(), err
}

func (a action) followUp(ctx context.Context) (*pb.Run, error) {
	request := &pb.FollowUpRunRequest{RunId: a.id, Task: a.form.Get("task"), IdempotencyKey: idempotencyKey(a.form)}
	response, err := a.api.FollowUpRun(ctx, request)
	return response.GetRun(), err
}
