package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

// maxFruitlessClaims stops a job that kills or defeats every worker that takes it.
const maxFruitlessClaims = 6

// A failed job waits for firstRetryWait, doubled for each fruitless claim up to maxDoublings times.
const (
	firstRetryWait = 250 * time.Millisecond
	maxDoublings   = 4
)

// A Pool works on one queue.
type Pool struct {
	Bus   *bus.Bus
	Queue string
	// Slots is how many jobs run at once.
	Slots  int
	Handle Handler
	Log    *slog.Logger
	// Ready, if set, leaves the jobs to other workers while it is false.
	Ready func() bool
	// Takes, if set, leaves the jobs of other runs to other workers.
	Takes func(*pb.Run) bool
	// Beside, if set, runs for as long as the pool does, and may borrow the slots that no job needs.
	Beside func(context.Context, Borrow)

	slots *slots
}

// Serve takes jobs until ctx ends, then hands back those it holds.
func (p Pool) Serve(ctx context.Context) {
	withdraw := p.offer()
	defer withdraw()
	p.slots = newSlots(p.Slots)
	if p.Beside != nil {
		var beside sync.WaitGroup
		beside.Go(func() { p.Beside(ctx, p.borrowIfReady) })
		defer beside.Wait()
	}
	consume(ctx, p.Bus.Jobs, p.Queue, p.Slots, p.Log, p.Ready, p.take)
}

// borrowIfReady lends nothing while the pool takes no jobs, as the borrower would fail as they would.
func (p Pool) borrowIfReady(ctx context.Context) (_ context.Context, giveBack func(), ok bool) {
	if p.Ready != nil && !p.Ready() {
		return nil, nil, false
	}
	return p.slots.borrow(ctx)
}

// take sees one message through. A lost ack or nak only costs a redelivery.
func (p Pool) take(ctx context.Context, message Delivery) {
	job, err := bus.DecodeJob(message.Data())
	if err != nil {
		p.Log.Error("dropping an unreadable job", "error", err)
		_ = message.Term()
		return
	}
	log := p.Log.With("run", job.GetRunId(), "job", job.GetId())

	work, err := p.claim(ctx, job, message)
	if work == nil {
		settle(ctx, message, nil, err, log)
		return
	}
	release := p.slots.occupy()
	defer release()
	log.Info("job started")
	ctx, ended := p.observe(ctx, work, message)
	err = p.do(ctx, work)
	outcome := settle(ctx, message, work, err, log)
	ended(outcome)
}

// settle answers for a message as its job's error asks, and names the outcome.
func settle(ctx context.Context, message Delivery, work *Work, err error, log *slog.Logger) string {
	parked, _ := errors.AsType[parkError](err)
	switch {
	case err == nil:
		log.Info("job finished")
		_ = message.Ack()
		return finished
	case errors.Is(err, errNotTaken):
		_ = message.NakWithDelay(DefaultLease)
		return handedBack
	case errors.Is(err, journal.ErrFenced):
		// The message may be a successor's now: an ack would delete its job.
		log.Info("job fenced off")
		return fenced
	case parked.wait > 0:
		log.Warn("job parked", "for", parked.wait.Round(time.Second).String(), "reason", parked.reason)
		_ = message.NakWithDelay(parked.wait)
		return wasParked
	case ctx.Err() != nil:
		log.Info("job handed back")
		_ = message.Nak()
		return handedBack
	}
	log.Warn("job failed and will be tried again", "error", err)
	_ = message.NakWithDelay(firstRetryWait << min(maxDoublings, fruitlessClaims(work)))
	return failed
}

// do runs the handler and records how it ended.
func (p Pool) do(serving context.Context, work *Work) error {
	ctx, abort := context.WithCancelCause(serving)
	defer abort(nil)
	unwatch, err := watchFence(ctx, work, abort)
	if err != nil {
		return err
	}
	defer unwatch()
	stopAccepting, err := acceptHandOvers(ctx, work)
	if err != nil {
		return err
	}
	defer stopAccepting()
	if budget := work.Job().GetBudget(); budget != nil {
		limit := work.Run().GetSpec().GetLimits().GetMaxTime().AsDuration()
		left := budget.GetMaxTime().AsDuration() - work.Journal.Usage().GetDuration().AsDuration()
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, left, work.UsedUp("the time limit of %s", limit))
		defer stop()
	}

	result, err := p.handle(ctx, work)
	if errors.Is(context.Cause(ctx), journal.ErrFenced) {
		return journal.ErrFenced // a cancel may still be on its way, and must find the journal quiet
	}
	if bus.Full(err) && Stopped(ctx, err) == nil {
		err = Park(0, fmt.Errorf("a disk is full: %w", err))
	}
	if parked, ok := errors.AsType[parkError](err); ok {
		err = park(ctx, work, parked)
	}
	if stopped := Stopped(ctx, err); stopped != nil {
		result, err = &pb.JobResult{Value: &pb.JobResult_Stop{Stop: stopped}}, nil
	}
	// Even a failure is written, since that is how a worker learns that the message is no longer its own.
	last := lastEntry(serving, work.Journal, result, err)
	return errors.Join(err, work.Journal.Append(ctx, last))
}

// lastEntry says how a worker's turn has ended: with a result, by giving the job back, or in a failure.
func lastEntry(serving context.Context, j *journal.Journal, result *pb.JobResult, err error) *pb.Entry {
	switch {
	case err == nil:
		result.Usage = j.UsageUntil(time.Now())
		result.MessagesRead = j.MessagesRead()
		return &pb.Entry{Body: &pb.Entry_Result{Result: result}}
	case serving.Err() != nil || Parked(err):
		return &pb.Entry{Body: &pb.Entry_Release{Release: &pb.Release{Parked: Parked(err)}}}
	}
	failure := strings.ToValidUTF8(err.Error(), "?")
	note := &pb.Note{Text: "trying again after: " + failure}
	return &pb.Entry{Failure: failure, Body: &pb.Entry_Note{Note: note}}
}

// handle calls the handler, unless the job has defeated too many workers.
func (p Pool) handle(ctx context.Context, work *Work) (result *pb.JobResult, err error) {
	defer Catch(&err)
	if fruitlessClaims(work) <= maxFruitlessClaims {
		return p.Handle(ctx, work)
	}
	reason := "its worker died each time"
	for _, entry := range work.Journal.Entries() {
		reason = cmp.Or(entry.GetFailure(), reason)
	}
	return nil, Stop(pb.Cause_CAUSE_INTERNAL, "job %s made no progress in %d tries: %s", work.Job().GetId(), maxFruitlessClaims, reason)
}

// fruitlessClaims counts the claims since the job last got further. A claim that was released does not count.
func fruitlessClaims(work *Work) (n int) {
	if work == nil {
		return maxFruitlessClaims
	}
	for _, entry := range work.Journal.Entries() {
		switch entry.GetBody().(type) {
		case *pb.Entry_Claim:
			n++
		case *pb.Entry_Release:
			n = max(0, n-1)
		case *pb.Entry_Reply, *pb.Entry_ToolResult, *pb.Entry_Trial:
			n = 0
		}
	}
	return n
}
