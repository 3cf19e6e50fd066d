// Package machine is the life cycle of a run, as one function with no clock, socket or disk.
package machine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// An Input is something that happens to a run: its creation, a job's result, a person's act or the passing of time.
type Input interface {
	apply(*transition) error
}

// A StateError means that the run's state does not allow an input.
type StateError struct{ text string }

func (e *StateError) Error() string { return e.text }

// ErrEarly means that an input follows from a later record than the given one, which must be stale.
var ErrEarly = errors.New("the run's state is from before this input")

// errNoChange marks an input that is stale or repeated, and harmless.
var errNoChange = errors.New("no change")

// Decide returns the record that follows from an input, or nil if nothing
// changes. The jobs in it are to be queued. The given record is not modified.
func Decide(record *pb.Record, in Input, now time.Time) (*pb.Record, error) {
	t := &transition{Record: &pb.Record{}}
	if record != nil {
		t.Record = proto.CloneOf(record)
		// Clients order a run's states by this time, whatever the gateways' clocks say.
		if last := record.GetRun().GetUpdateTime().AsTime(); !now.After(last) {
			now = last.Add(time.Microsecond)
		}
	}
	t.now = timestamppb.New(now)
	err := in.apply(t)
	if errors.Is(err, errNoChange) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	t.Run.UpdateTime = t.now
	t.conclude()
	t.noteShownDiff(record.GetRun())
	if runs.Final(t.Run) && len(t.GetCancelled()) == 0 && t.GetRetention().AsDuration() > 0 {
		t.Run.RemoveTime = timestamppb.New(now.Add(t.GetRetention().AsDuration()))
	}
	t.Run.StoredBytes += bus.StateSize(t.Record)
	return t.Record, nil
}

// A transition is a record on its way to the next state.
type transition struct {
	*pb.Record
	now *timestamppb.Timestamp
}

var stateDuring = map[pb.JobKind]pb.RunState{
	pb.JobKind_JOB_KIND_CHOOSE:    pb.RunState_RUN_STATE_PREPARING,
	pb.JobKind_JOB_KIND_PREPARE:   pb.RunState_RUN_STATE_PREPARING,
	pb.JobKind_JOB_KIND_PLAN:      pb.RunState_RUN_STATE_PLANNING,
	pb.JobKind_JOB_KIND_EXECUTE:   pb.RunState_RUN_STATE_EXECUTING,
	pb.JobKind_JOB_KIND_INSPECT:   pb.RunState_RUN_STATE_EXECUTING,
	pb.JobKind_JOB_KIND_CHECK:     pb.RunState_RUN_STATE_VERIFYING,
	pb.JobKind_JOB_KIND_VERIFY:    pb.RunState_RUN_STATE_VERIFYING,
	pb.JobKind_JOB_KIND_SUMMARISE: pb.RunState_RUN_STATE_VERIFYING,
	pb.JobKind_JOB_KIND_DELIVER:   pb.RunState_RUN_STATE_DELIVERING,
	pb.JobKind_JOB_KIND_SURVEY:    pb.RunState_RUN_STATE_PREPARING,
	pb.JobKind_JOB_KIND_REVIEW:    pb.RunState_RUN_STATE_VERIFYING,
	pb.JobKind_JOB_KIND_PROVE:     pb.RunState_RUN_STATE_VERIFYING,
	pb.JobKind_JOB_KIND_PUBLISH:   pb.RunState_RUN_STATE_DELIVERING,
	pb.JobKind_JOB_KIND_DRAFT:     pb.RunState_RUN_STATE_VERIFYING, // DELIVERING would say that it is approved
	pb.JobKind_JOB_KIND_PROPOSE:   pb.RunState_RUN_STATE_VERIFYING,
}

// unbudgeted jobs only keep, judge or deliver work, which no limit may stop.
var unbudgeted = []pb.JobKind{
	pb.JobKind_JOB_KIND_INSPECT,
	pb.JobKind_JOB_KIND_SURVEY,
	pb.JobKind_JOB_KIND_VERIFY,
	pb.JobKind_JOB_KIND_PROVE,
	pb.JobKind_JOB_KIND_DELIVER,
	pb.JobKind_JOB_KIND_PUBLISH,
	pb.JobKind_JOB_KIND_CHOOSE,
	pb.JobKind_JOB_KIND_DRAFT,
	pb.JobKind_JOB_KIND_PROPOSE,
}

// enter clears all that belongs to the state before.
func (t *transition) enter(state pb.RunState, reason string) {
	t.Run.State, t.Run.Reason, t.Run.Cause, t.Run.Approval = state, reason, pb.Cause_CAUSE_UNSPECIFIED, nil
	t.Run.Question = ""
	t.Job, t.Proving, t.Paused = nil, nil, nil
}

func (t *transition) start(kind pb.JobKind) { t.resume(&pb.Job{Kind: kind}, "") }

// resume queues a job that was put aside, with a note for its model.
func (t *transition) resume(paused *pb.Job, note string) {
	kind := paused.GetKind()
	t.enter(stateDuring[kind], "")
	if kind == pb.JobKind_JOB_KIND_EXECUTE {
		t.handToExecutor()
	}
	if kind == pb.JobKind_JOB_KIND_INSPECT && t.isGiven() { // no executor is at work
		t.Run.State = pb.RunState_RUN_STATE_VERIFYING
	}
	t.Jobs++
	t.Job = &pb.Job{
		RunId:   t.Run.GetId(),
		Id:      fmt.Sprintf("%d-%s", t.Jobs, runs.KindWord(kind)),
		Number:  t.Jobs,
		Kind:    kind,
		Resumes: paused.GetResumes(),
		Orders:  paused.GetOrders(),
	}
	t.Job.KnownMessages = uint32(len(t.Run.GetMessages()))
	inherits := kind == pb.JobKind_JOB_KIND_EXECUTE && runs.Inherits(t.Record)
	if len(paused.GetResumes()) > 0 || inherits {
		t.Job.Note = note
	}
	if !slices.Contains(unbudgeted, kind) {
		t.Job.Budget = budgetLeft(t.Run)
	}
}

// halt stops the run for a person. paused is what goes on if they say so.
func (t *transition) halt(stop *pb.Stop, paused *pb.Job) {
	// Until the planner has had a reply there is no work to keep, and the run's own settings may be the fault.
	planner := t.Run.GetUsageByRole()[runs.Roles[pb.JobKind_JOB_KIND_PLAN]]
	hasWork := carriedOut(t.Run) > 0 || runs.Replies(planner) > 0
	// A verification has none either, and often nobody who would see it wait.
	if stop.GetCause() == pb.Cause_CAUSE_SETUP && !hasWork || runs.VerifiesOnly(t.Run.GetSpec()) {
		t.fail(stop.GetCause(), stop.GetReason())
		return
	}
	t.enter(pb.RunState_RUN_STATE_NEEDS_ATTENTION, stop.GetReason())
	t.Run.Cause = stop.GetCause()
	t.Run.Question = stop.GetQuestion()
	t.Paused = paused
}

// haltBlocked stops the run for a person. If they let it go on, the planner is told the reason.
func (t *transition) haltBlocked(reason string) {
	t.setSetback(reason)
	t.halt(&pb.Stop{Cause: pb.Cause_CAUSE_BLOCKED, Reason: reason}, &pb.Job{Kind: pb.JobKind_JOB_KIND_PLAN})
}

func (t *transition) fail(cause pb.Cause, reason string) {
	t.enter(pb.RunState_RUN_STATE_FAILED, reason)
	t.Run.Cause = cause
}

// refuse explains an input that the state does not allow, and adds the step that it does allow.
func (t *transition) refuse(why string) error {
	return &StateError{why + ". " + report.NextStep(t.Run)}
}

// refuseWith is refuse for a cause that has a remedy of its own. The text is a format, whose first operand is the run's id.
func (t *transition) refuseWith(text string, operands ...any) error {
	return &StateError{fmt.Sprintf(text, append([]any{t.Run.GetId()}, operands...)...)}
}
