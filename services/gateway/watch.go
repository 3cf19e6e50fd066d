package gateway

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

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
	record, sequence, err := g.Bus.Record(ctx, id)
	if err != nil || over(record) && sequence <= cursor {
		return err
	}
	for {
		for message, err := range g.Bus.Since(ctx, bus.RunSubjects(id), cursor) {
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
		select {
		case <-woken:
		case <-time.After(2 * time.Second): // the word may have been lost, or the run removed
			if _, err := g.Bus.Last(ctx, bus.StateSubject(id)); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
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
