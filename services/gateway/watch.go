package gateway

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
)

// WatchRun implements RunService. Each watcher reads the store at its own pace, so a slow one delays nobody.
func (g *Gateway) WatchRun(request *pb.WatchRunRequest, stream pb.RunService_WatchRunServer) error {
	ctx, id, cursor := stream.Context(), request.GetRunId(), request.GetAfter()
	woken := make(chan struct{}, 1)
	waker, err := g.Bus.JS.Conn().Subscribe(bus.Stored(bus.RunSubjects(id)), func(*nats.Msg) {
		select {
		case woken <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer waker.Unsubscribe() //nolint:errcheck // it fails only once the connection has closed
	outputs := make(chan *nats.Msg, outputBacklog)
	if request.GetOutput() {
		listener, err := g.Bus.JS.Conn().Subscribe(bus.OutputSubjects(id), func(message *nats.Msg) {
			select {
			case outputs <- message:
			default: // this watcher is behind, and misses the piece
			}
		})
		if err != nil {
			return err
		}
		defer listener.Unsubscribe() //nolint:errcheck // as above
	}
	record, sequence, err := g.Bus.Record(ctx, id)
	if err != nil || over(record) && sequence <= cursor {
		return err
	}
	w := &watcher{stream: stream, sent: cursor, woken: woken, outputs: outputs}
	for {
		for message, err := range g.Bus.Since(ctx, bus.RunSubjects(id), cursor) {
			if err != nil {
				return err
			}
			cursor = message.Sequence
			response, last, err := g.event(ctx, message)
			if err == nil && response.GetEvent() != nil {
				err = w.sendStored(response, cursor)
			}
			if err != nil || last {
				return err
			}
		}
		woke, err := w.await(ctx)
		if err == nil && !woke { // the notification may have been lost, or the run removed
			_, err = g.Bus.Last(ctx, bus.StateSubject(id))
		}
		if err != nil {
			return err
		}
	}
}

const (
	// outputBacklog is how many pieces of live output wait for one watcher.
	outputBacklog = 64
	// watchPoll is how long a watcher goes without reading the store.
	watchPoll = 2 * time.Second
)

// A watcher is one stream of WatchRun.
type watcher struct {
	stream pb.RunService_WatchRunServer
	// sent is the last cursor that the client has.
	sent    uint64
	woken   <-chan struct{}
	outputs <-chan *nats.Msg
}

func (w *watcher) sendStored(response *pb.WatchRunResponse, cursor uint64) error {
	response.Cursor, w.sent = cursor, cursor
	return w.stream.Send(response)
}

func (w *watcher) sendOutput(message *nats.Msg) error {
	output := new(pb.Output)
	if proto.Unmarshal(message.Data, output) != nil {
		return nil
	}
	_, job := bus.Address(message.Subject)
	return w.stream.Send(&pb.WatchRunResponse{
		Cursor: w.sent, Time: timestamppb.Now(), Attempt: runs.JobAttempt(job), Event: &pb.WatchRunResponse_Output{Output: output},
	})
}

// await passes on live output until the store has more, or watchPoll has passed.
func (w *watcher) await(ctx context.Context) (woke bool, err error) {
	poll := time.After(watchPoll)
	for {
		select {
		case <-w.woken:
			return true, nil
		case <-poll:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		case message := <-w.outputs:
			if err := w.sendOutput(message); err != nil {
				return false, err
			}
		}
	}
}

// over reports whether a record is the last that its run will have.
func over(record *pb.Record) bool {
	return runs.Final(record.GetRun()) && len(record.GetCancelled()) == 0
}

// event turns a stored message into what a watcher sees, which may be nothing.
func (g *Gateway) event(ctx context.Context, message bus.Message) (response *pb.WatchRunResponse, last bool, err error) {
	_, job := bus.Address(message.Subject)
	if job == "" {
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
	response = &pb.WatchRunResponse{Time: entry.GetTime(), Attempt: runs.JobAttempt(job)}
	execution := entry.GetResult().GetExecution()
	switch {
	case entry.GetNote() != nil:
		response.Event = &pb.WatchRunResponse_Note{Note: entry.GetNote()}
	case entry.GetReply() != nil:
		response.Event = &pb.WatchRunResponse_ModelCall{ModelCall: &pb.ModelCall{Usage: entry.GetReply().GetUsage()}}
	case entry.GetLostCall() != nil:
		response.Event = &pb.WatchRunResponse_ModelCall{ModelCall: &pb.ModelCall{Usage: entry.GetLostCall()}}
	case entry.GetToolResult().GetStep() != nil:
		response.Event = &pb.WatchRunResponse_Step{Step: entry.GetToolResult().GetStep()}
	case entry.GetToolResult().GetUse() != nil:
		response.Event = &pb.WatchRunResponse_ToolUse{ToolUse: entry.GetToolResult().GetUse()}
	case execution.GetInterruption() == nil && len(execution.GetSteps()) > 0: // the last step ends the job
		response.Event = &pb.WatchRunResponse_Step{Step: execution.GetSteps()[len(execution.GetSteps())-1]}
	}
	return response, false, nil
}
