package api

import (
	"context"
	"fmt"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// watchPoll is how long a watcher goes without reading the store.
const watchPoll = 2 * time.Second

// Watching handles WatchRun. Each watcher reads the store at its own pace, so a slow one delays nobody.
type Watching struct {
	Runs interface {
		RunLoader
		Exists(ctx context.Context, id string) error
		Events(ctx context.Context, id string, after uint64) iter.Seq2[store.Event, error]
		Subscribe(id string, withOutput bool) (*store.Subscription, error)
	}
	Presenter Presenter
}

// WatchRun implements RunService.
func (w Watching) WatchRun(request *pb.WatchRunRequest, stream pb.RunService_WatchRunServer) error {
	ctx, id, after := stream.Context(), request.GetRunId(), request.GetAfter()
	// Subscribe first, so that nothing falls between the last read and the wait.
	subscription, err := w.Runs.Subscribe(id, request.GetOutput())
	if err != nil {
		return err
	}
	defer subscription.Close()
	record, sequence, err := w.Runs.Load(ctx, id)
	if err != nil {
		return err
	}
	if store.Over(record) && sequence <= after {
		return nil
	}
	client := &watcher{Watching: w, id: id, stream: stream, subscription: subscription, read: after, sent: after}
	for {
		over, err := client.sendStored(ctx)
		if over || err != nil {
			return err
		}
		if err := client.await(ctx); err != nil {
			return err
		}
	}
}

// A watcher is one stream of WatchRun.
type watcher struct {
	Watching
	id           string
	stream       pb.RunService_WatchRunServer
	subscription *store.Subscription
	// read is the sequence of the last event that was read, and sent the last cursor that the client has.
	read, sent uint64
}

// sendStored sends the events that are new, and reports whether the run will have no more.
func (w *watcher) sendStored(ctx context.Context) (over bool, err error) {
	for event, err := range w.Runs.Events(ctx, w.id, w.read) {
		if err != nil {
			return false, err
		}
		w.read = event.Sequence
		response, err := w.responseTo(ctx, event)
		if err != nil {
			return false, err
		}
		if response.GetEvent() == nil {
			continue
		}
		response.Cursor = event.Sequence
		w.sent = event.Sequence
		if err := w.stream.Send(response); err != nil {
			return false, err
		}
		if store.Over(event.Record) {
			return true, nil
		}
	}
	return false, nil
}

// await passes on live output until the store has more, or watchPoll has passed.
func (w *watcher) await(ctx context.Context) error {
	poll := time.After(watchPoll)
	for {
		select {
		case <-w.subscription.Stored:
			return nil
		case <-poll: // the notification may have been lost, or the run removed
			return w.Runs.Exists(ctx, w.id)
		case <-ctx.Done():
			return ctx.Err()
		case output := <-w.subscription.Outputs:
			if err := w.sendOutput(output); err != nil {
				return err
			}
		}
	}
}

func (w *watcher) sendOutput(output store.Output) error {
	return w.stream.Send(&pb.WatchRunResponse{
		Cursor:  w.sent,
		Time:    timestamppb.Now(),
		Attempt: output.Attempt,
		Event:   &pb.WatchRunResponse_Output{Output: output.Piece},
	})
}

// responseTo gives what a watcher sees of an event, which may be nothing.
func (w *watcher) responseTo(ctx context.Context, event store.Event) (*pb.WatchRunResponse, error) {
	if event.Record == nil {
		return responseToEntry(event.Entry), nil
	}
	run := event.Record.GetRun()
	response := &pb.WatchRunResponse{Time: run.GetUpdateTime(), Event: &pb.WatchRunResponse_Run{Run: run}}
	return response, w.Presenter.Present(ctx, run)
}

func responseToEntry(entry *pb.Entry) *pb.WatchRunResponse {
	response := &pb.WatchRunResponse{Time: entry.GetTime(), Attempt: entry.GetJob().GetAttempt()}
	execution := entry.GetResult().GetExecution()
	steps := execution.GetSteps()
	switch {
	case entry.GetNote() != nil:
		response.Event = &pb.WatchRunResponse_Note{Note: entry.GetNote()}
	case entry.GetPrompt().GetMessageNumber() > 0:
		text := fmt.Sprintf("message %d goes to the %s", entry.GetPrompt().GetMessageNumber(), runs.Roles[entry.GetJob().GetKind()])
		response.Event = &pb.WatchRunResponse_Note{Note: &pb.Note{Text: text}}
	case entry.GetReply() != nil:
		response.Event = &pb.WatchRunResponse_ModelCall{ModelCall: &pb.ModelCall{Usage: entry.GetReply().GetUsage()}}
	case entry.GetLostCall() != nil:
		response.Event = &pb.WatchRunResponse_ModelCall{ModelCall: &pb.ModelCall{Usage: entry.GetLostCall()}}
	case entry.GetToolResult().GetStep() != nil:
		response.Event = &pb.WatchRunResponse_Step{Step: entry.GetToolResult().GetStep()}
	case entry.GetToolResult().GetUse() != nil:
		response.Event = &pb.WatchRunResponse_ToolUse{ToolUse: entry.GetToolResult().GetUse()}
	case execution.GetInterruption() == nil && len(steps) > 0: // the last step ends the job
		response.Event = &pb.WatchRunResponse_Step{Step: steps[len(steps)-1]}
	}
	return response
}
