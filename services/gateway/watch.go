package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// WatchRun implements RunService. Each watcher reads the store at its own pace, so a slow one delays nobody.
func (g *Gateway) WatchRun(request *pb.WatchRunRequest, stream pb.RunService_WatchRunServer) error {
	ctx, id, cursor := stream.Context(), request.GetRunId(), request.GetAfter()
	woken, leave := g.watchers.join(id)
	defer leave()
	record, sequence, err := g.Bus.Record(ctx, id)
	if err != nil || over(record) && sequence <= cursor {
		return err
	}
	for {
		message, err := g.Bus.Next(ctx, bus.RunSubjects(id), cursor)
		if errors.Is(err, bus.ErrNotFound) {
			select {
			case <-woken:
			case <-time.After(2 * time.Second): // in case the waker is reconnecting
			case <-ctx.Done():
				return ctx.Err()
			}
			continue
		}
		if err != nil {
			return err
		}
		cursor = message.Sequence
		response, last, err := g.event(ctx, message)
		if err == nil && response.GetEvent() != nil {
			response.Cursor = cursor
			err = stream.Send(response)
		}
		if err != nil || last {
			return err
		}
	}
}

// over reports whether a record is the last that its run will have.
func over(record *pb.Record) bool { return runs.Final(record.GetRun()) && record.GetCancelled() == nil }

// event turns a stored message into what a watcher sees, which may be nothing.
func (g *Gateway) event(ctx context.Context, message bus.Message) (response *pb.WatchRunResponse, last bool, err error) {
	if _, job := bus.Address(message.Subject); job == "" {
		record := new(pb.Record)
		if err := g.Bus.Decode(ctx, message.Data, record); err != nil {
			return nil, false, err
		}
		run := record.GetRun()
		return &pb.WatchRunResponse{Time: run.GetUpdateTime(), Event: &pb.WatchRunResponse_Run{Run: run}}, over(record), g.present(ctx, run)
	}
	entry := new(pb.Entry)
	if err := g.Bus.Decode(ctx, message.Data, entry); err != nil {
		return nil, false, err
	}
	response = &pb.WatchRunResponse{Time: entry.GetTime()}
	switch execution := entry.GetResult().GetExecution(); {
	case entry.GetNote() != nil:
		response.Event = &pb.WatchRunResponse_Note{Note: entry.GetNote()}
	case entry.GetReply() != nil:
		response.Event = &pb.WatchRunResponse_ModelCall{ModelCall: &pb.ModelCall{Usage: entry.GetReply().GetUsage()}}
	case entry.GetToolResult().GetStep() != nil:
		response.Event = &pb.WatchRunResponse_Step{Step: entry.GetToolResult().GetStep()}
	case entry.GetToolResult().GetUse() != nil:
		response.Event = &pb.WatchRunResponse_ToolUse{ToolUse: entry.GetToolResult().GetUse()}
	case execution.GetInterruption() == nil && len(execution.GetSteps()) > 0: // the last step ends the job
		response.Event = &pb.WatchRunResponse_Step{Step: execution.GetSteps()[len(execution.GetSteps())-1]}
	}
	return response, false, nil
}

// watchers are the open watches, by run.
type watchers struct {
	mu    sync.Mutex
	byRun map[string]map[chan struct{}]bool
}

func (w *watchers) join(run string) (woken chan struct{}, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun == nil {
		w.byRun = map[string]map[chan struct{}]bool{}
	}
	if w.byRun[run] == nil {
		w.byRun[run] = map[chan struct{}]bool{}
	}
	woken = make(chan struct{}, 1)
	w.byRun[run][woken] = true
	return woken, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(w.byRun[run], woken); len(w.byRun[run]) == 0 {
			delete(w.byRun, run)
		}
	}
}

// wake tells watchers when their run has something new, until ctx ends.
func (w *watchers) wake(ctx context.Context, b *bus.Bus) error {
	// From where the stream stood before any watch could start, so that none misses its call.
	consumer, err := b.Runs.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: b.Runs.CachedInfo().State.LastSeq + 1,
		HeadersOnly: true, InactiveThreshold: 30 * time.Second,
	})
	var feed jetstream.ConsumeContext
	if err == nil {
		feed, err = consumer.Consume(func(message jetstream.Msg) {
			run, _ := bus.Address(message.Subject())
			w.mu.Lock()
			defer w.mu.Unlock()
			for woken := range w.byRun[run] {
				select {
				case woken <- struct{}{}:
				default:
				}
			}
		})
	}
	if err == nil {
		defer feed.Stop()
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		return nil // being told to stop is no failure
	}
	return err
}
