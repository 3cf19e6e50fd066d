package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

// maxFruitlessClaims stops a job that kills or defeats every worker that takes it.
const maxFruitlessClaims = 4

// A Pool works on one queue.
type Pool struct {
	Bus   *bus.Bus
	Queue string
	// Slots is how many jobs run at once.
	Slots  int
	Handle Handler
	Log    *slog.Logger
}

// Serve takes jobs until ctx ends, then hands back those it holds.
func (p Pool) Serve(ctx context.Context) error {
	// No MaxDeliver, which drops a job silently, and no BackOff, which overrides AckWait.
	config := jetstream.ConsumerConfig{
		Durable: p.Queue, FilterSubject: bus.QueueSubject(p.Queue),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: Lease, MaxAckPending: -1,
	}
	return Consume(ctx, p.Bus.Jobs, config, p.Slots, p.Log, p.take)
}

// Consume calls handle for the messages of a durable consumer, in up to slots
// goroutines, until ctx ends. It fetches one message for each free slot, as a
// prefetched one would wait here while other workers idle.
func Consume(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig, slots int, log *slog.Logger, handle func(context.Context, jetstream.Msg)) error {
	consumer, err := stream.CreateOrUpdateConsumer(ctx, config)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("open consumer %s: %w", config.Durable, err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	busy := make(chan struct{}, slots)
	for ctx.Err() == nil {
		select {
		case busy <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		// A pull that a restarted server has forgotten would otherwise never end.
		pull, stop := context.WithTimeout(ctx, Lease/2)
		message, err := consumer.Next(jetstream.FetchContext(pull))
		stop()
		if err == nil {
			running.Go(func() {
				defer func() { <-busy }()
				handle(ctx, message)
			})
			continue
		}
		<-busy
		if ctx.Err() == nil && !errors.Is(err, nats.ErrTimeout) && !errors.Is(err, context.DeadlineExceeded) {
			log.Warn("cannot fetch from NATS", "consumer", config.Durable, "error", err)
			_ = bus.Sleep(ctx, time.Second)
		}
	}
	return nil
}

// take sees one message through. A lost ack or nak only costs a redelivery.
func (p Pool) take(ctx context.Context, message jetstream.Msg) {
	job := new(pb.Job)
	if err := proto.Unmarshal(message.Data(), job); err != nil {
		p.Log.Error("dropping an unreadable job", "error", err)
		_ = message.Term()
		return
	}
	log := p.Log.With("run", job.GetRunId(), "job", job.GetId())
	stopBeating := every(ctx, Lease/4, func() { _ = message.InProgress() })
	work, err := p.claim(ctx, job, message)
	if work != nil {
		log.Info("job started")
		err = p.do(ctx, work)
	}
	stopBeating()
	switch parked, _ := errors.AsType[parkError](err); {
	case err == nil:
		log.Info("job finished")
		_ = message.Ack()
	case errors.Is(err, journal.ErrFenced):
		// The message may be a successor's now: an ack would delete its job.
		log.Info("job fenced off")
	case parked.wait > 0:
		log.Warn("job parked", "for", parked.wait.Round(time.Second).String(), "reason", parked.reason)
		_ = message.NakWithDelay(parked.wait)
	case ctx.Err() != nil:
		log.Info("job handed back")
		_ = message.Nak()
	default:
		log.Warn("job failed and will be tried again", "error", err)
		_ = message.NakWithDelay(250 * time.Millisecond << min(4, fruitlessClaims(work)))
	}
}

// claim returns the work, or nil if the message asks for nothing.
func (p Pool) claim(ctx context.Context, job *pb.Job, message jetstream.Msg) (*Work, error) {
	metadata, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	record, _, err := p.Bus.Record(ctx, job.GetRunId())
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return nil, err
	}
	if record.GetJob().GetId() != job.GetId() {
		return nil, nil
	}
	j, err := journal.Read(ctx, p.Bus, job.GetRunId(), job.GetId())
	if err != nil || j.Closed() {
		return nil, err
	}
	// The first message to be claimed stays queued until the job is done, so any other is a copy.
	if entries := j.Entries(); len(entries) > 0 && entries[0].GetClaim().GetQueueSequence() != metadata.Sequence.Stream {
		return nil, nil
	}
	host, _ := os.Hostname()
	claim := &pb.Claim{Worker: fmt.Sprintf("%s/%d", host, os.Getpid()), QueueSequence: metadata.Sequence.Stream}
	if err := j.Append(ctx, &pb.Entry{Body: &pb.Entry_Claim{Claim: claim}}); err != nil {
		return nil, err
	}
	return &Work{Record: record, Journal: j, Bus: p.Bus}, nil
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
	if budget := work.Job().GetBudget(); budget != nil {
		limit := work.Run().GetSpec().GetLimits().GetMaxTime().AsDuration()
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, budget.GetMaxTime().AsDuration()-work.Journal.Usage().GetTime().AsDuration(),
			Stop(pb.Cause_CAUSE_BUDGET, "the time limit of %s is used up", limit))
		defer stop()
	}

	result, err := p.attempt(ctx, work)
	if parked, ok := errors.AsType[parkError](err); ok {
		err = park(ctx, work, parked)
	}
	if stopped := Stopped(ctx, err); stopped != nil {
		result, err = &pb.JobResult{Value: &pb.JobResult_Stop{Stop: stopped}}, nil
	}
	var last *pb.Entry
	switch {
	case err == nil:
		result.Usage = work.Journal.UsageUntil(time.Now())
		last = &pb.Entry{Body: &pb.Entry_Result{Result: result}}
	case serving.Err() != nil || Parked(err):
		last = &pb.Entry{Body: &pb.Entry_Release{Release: &pb.Release{Parked: Parked(err)}}}
	default:
		note := &pb.Note{Text: retryNote + strings.ToValidUTF8(err.Error(), "?")}
		last = &pb.Entry{Body: &pb.Entry_Note{Note: note}}
	}
	// Even a failure is written, since that is how a worker learns that the message is no longer its own.
	return errors.Join(err, work.Journal.Append(ctx, last))
}

const retryNote = "trying again after: "

func (p Pool) attempt(ctx context.Context, work *Work) (*pb.JobResult, error) {
	if fruitlessClaims(work) <= maxFruitlessClaims {
		return p.Handle(ctx, work)
	}
	reason := "its worker died each time"
	for _, entry := range work.Journal.Entries() {
		if text, ok := strings.CutPrefix(entry.GetNote().GetText(), retryNote); ok {
			reason = text
		}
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
		case *pb.Entry_Reply, *pb.Entry_ToolResult:
			n = 0
		}
	}
	return n
}

// watchFence aborts the work when someone else writes to its journal. The
// subscription makes a cancel prompt; the poll catches whatever it misses.
func watchFence(ctx context.Context, work *Work, abort context.CancelCauseFunc) (stop func(), err error) {
	subscription, err := work.Bus.JS.Conn().Subscribe(bus.JournalSubject(work.Job().GetRunId(), work.Job().GetId(), "cancel"),
		func(*nats.Msg) { abort(journal.ErrFenced) })
	if err != nil {
		return nil, err
	}
	stopPolling := every(ctx, time.Second, func() {
		if err := work.Journal.Check(ctx); errors.Is(err, journal.ErrFenced) {
			abort(err)
		}
	})
	return func() {
		stopPolling()
		_ = subscription.Unsubscribe()
	}, nil
}

// every calls f at an interval, until ctx ends or stop is called.
func every(ctx context.Context, interval time.Duration, f func()) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for bus.Sleep(ctx, interval) == nil {
			f()
		}
	}()
	return stop
}
