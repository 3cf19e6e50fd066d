package batch

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/create"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A Starter starts a batch's tasks, in the name of their submitter.
type Starter struct {
	Reader  Reader
	Writer  Writer
	Creator *create.Creator
	Quotas  *quota.Keeper
	Tokens  access.TokenStore
}

// drive moves one submission along, until it has ended or another has taken its place. Any number may do so at once.
func (st Starter) drive(ctx context.Context, id, submission string) error {
	return st.Reader.follow(ctx, id, func(s *snapshot) (pace, error) {
		if s.Submission.GetId() != submission || s.End != nil {
			return never, nil
		}
		return st.step(ctx, s)
	})
}

func (st Starter) step(ctx context.Context, s *snapshot) (pace, error) {
	gone, err := st.Writer.finishStart(ctx, s.log)
	if err != nil {
		return never, err
	}
	spending := &storev1.BatchSpending{Runs: s.unrecorded()}
	if gone || len(spending.GetRuns()) > 0 { // after any entry, a run that is gone no longer counts as about to be stored
		return atOnce, st.Writer.append(ctx, s.log, &storev1.BatchEntry{Body: &storev1.BatchEntry_Spending{Spending: spending}})
	}
	decision := Decide(s.State, time.Now())
	switch {
	case decision.Start != nil:
		return st.try(ctx, s, decision)
	case decision.Exhausted && len(s.Pending) > 0 && s.Stop == nil: // or else retention could bring the budget back
		return atOnce, st.Writer.append(ctx, s.log, stopEntry(decision.Reason))
	case decision.Exhausted && s.allEnded():
		if err := st.Writer.releaseSources(ctx, s.Submission.GetId(), s.manifest.GetTasks()); err != nil {
			return never, err
		}
		return atOnce, st.Writer.append(ctx, s.log, &storev1.BatchEntry{Body: &storev1.BatchEntry_End{End: &storev1.BatchEnd{}}})
	}
	return onChange, nil
}

// try starts a task, or stores why it did not start.
func (st Starter) try(ctx context.Context, s *snapshot, decision Decision) (pace, error) {
	// Asked first: if none is at work and the tenant is still at a limit, only a person can make room.
	othersAtWork, err := st.anyAtWork(ctx, s)
	if err != nil {
		return never, err
	}
	err = st.start(ctx, s, decision)
	if errors.Is(err, store.ErrConflict) || ctx.Err() != nil {
		return never, err
	}
	refused := status.Convert(err)
	switch refused.Code() {
	case codes.OK:
	case codes.Unauthenticated:
		return atOnce, st.Writer.append(ctx, s.log, stopEntry(refused.Message()))
	case codes.Unknown, codes.Unavailable: // the store's own errors have no code
		return afterPause, st.delay(ctx, s, refused.Message(), bus.Full(err))
	default:
		switch refusal.ReasonOf(refused) {
		case pb.ErrorReason_ERROR_REASON_REQUEST_RATE:
			return afterPause, nil
		case pb.ErrorReason_ERROR_REASON_ACTIVE_RUNS:
			return onChange, st.delay(ctx, s, refused.Message(), !othersAtWork)
		case pb.ErrorReason_ERROR_REASON_STORED_BYTES:
			return afterPause, st.delay(ctx, s, refused.Message(), true)
		}
		entry := refusalEntry(decision.Start.GetId(), refused.Message())
		if err := st.Writer.append(ctx, s.log, entry); err != nil {
			return never, err
		}
	}
	return atOnce, st.releaseIfLast(ctx, s, decision.Start)
}

func (st Starter) anyAtWork(ctx context.Context, s *snapshot) (bool, error) {
	if st.Quotas.Quotas.ActiveRuns == 0 {
		return false, nil
	}
	query := store.Query{Sees: only(s.Submission.GetSubmitter().GetTenant()), PageSize: 1}
	for number := range pb.RunState_name {
		state := pb.RunState(number)
		if runs.Working(&pb.Run{State: state}) {
			query.States = append(query.States, state)
		}
	}
	found, _, err := st.Reader.Index.List(ctx, query)
	return len(found) > 0, err
}

// delay stores why the next task waits, unless the log says so already.
func (st Starter) delay(ctx context.Context, s *snapshot, reason string, needsPerson bool) error {
	delay := &storev1.BatchDelay{Reason: shorten(reason), NeedsPerson: needsPerson}
	if proto.Equal(delay, s.Delay) {
		return nil
	}
	return st.Writer.append(ctx, s.log, &storev1.BatchEntry{Body: &storev1.BatchEntry_Delay{Delay: delay}})
}

// releaseIfLast lets go of a task's upload, unless a later task has it too.
func (st Starter) releaseIfLast(ctx context.Context, s *snapshot, task *Task) error {
	shares := func(other *Task) bool { return other != task && other.GetSource() == task.GetSource() }
	if slices.ContainsFunc(s.Pending, shares) {
		return nil
	}
	return st.Writer.releaseSources(ctx, s.Submission.GetId(), []*storev1.ManifestTask{task.ManifestTask})
}

// start does all that can be refused or be slow before it appends. So a start in the log needs only one more write, which anyone can make.
func (st Starter) start(ctx context.Context, s *snapshot, decision Decision) error {
	caller := callerOf(s.Submission.GetSubmitter())
	if err := st.checkSubmitter(ctx, s); err != nil {
		return err
	}
	if err := st.Quotas.CheckNewRun(ctx, caller.Tenant); err != nil { // a batch that waits for room uses up no calls
		return err
	}
	if !caller.Operator {
		if err := st.Quotas.CheckRate(caller.Tenant); err != nil {
			return err
		}
	}
	request, err := st.request(ctx, s, decision)
	if err != nil {
		return err
	}
	id := create.RunID(caller.Tenant, request.GetIdempotencyKey())
	if err := st.checkUnused(ctx, s, id); err != nil {
		return err
	}
	first, err := st.Creator.Prepare(ctx, caller, request)
	if err != nil {
		return err
	}
	start := &storev1.BatchStart{
		TaskId: decision.Start.GetId(),
		RunId:  first.GetRun().GetId(),
		Limit:  &pb.Budget{Cost: decision.Limit.Cost, Tokens: decision.Limit.Tokens},
	}
	start.FirstState, err = st.Writer.Blobs.PutMessage(ctx, start.GetRunId(), first)
	if err != nil {
		return err
	}
	if err := st.checkSubmitter(ctx, s); err != nil { // a fetch may have taken minutes
		return err
	}
	return st.Quotas.AddRun(ctx, caller.Tenant, func() error {
		if err := st.Writer.append(ctx, s.log, &storev1.BatchEntry{Body: &storev1.BatchEntry_Start{Start: start}}); err != nil {
			return err
		}
		return st.Writer.Runs.CreateFrom(ctx, first)
	})
}

// checkUnused fails if a pending task's run exists already.
func (st Starter) checkUnused(ctx context.Context, s *snapshot, id string) error {
	record, _, err := st.Reader.Runs.Load(ctx, id)
	run := record.GetRun()
	listed := slices.ContainsFunc(s.Members, func(m Member) bool { return m.GetId() == id })
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case run.GetRemoveTime() != nil && time.Now().After(run.GetRemoveTime().AsTime()):
		return status.Errorf(codes.Unavailable, "its earlier run %s is being removed", id)
	case !listed && run.GetSpec().GetLabels()[runs.BatchLabel] == s.Submission.GetName():
		return store.ErrConflict // it has just been started, and the next look finds it
	}
	return status.Errorf(codes.AlreadyExists, "its idempotency key has made the run %s already; give the task another id", id)
}
