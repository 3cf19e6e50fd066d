package client

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// Watch sends a run's events from its start, each once, across changes of gateway.
func (c *Client) Watch(ctx context.Context, id string, events chan<- *pb.WatchRunResponse) error {
	return c.WatchFrom(ctx, &pb.WatchRunRequest{RunId: id}, events)
}

// WatchFrom is watch from the request's cursor, which it moves along.
func (c *Client) WatchFrom(ctx context.Context, request *pb.WatchRunRequest, events chan<- *pb.WatchRunResponse) error {
	const patience = 2 * time.Minute
	lost := time.Now()
	for {
		stream, err := c.WatchRun(ctx, request)
		opened := time.Now()
		before := request.GetAfter()
		for err == nil {
			var event *pb.WatchRunResponse
			event, err = stream.Recv()
			if err == nil {
				request.After = event.GetCursor()
				lost = time.Now()
				select {
				case events <- event:
				case <-ctx.Done():
				}
			}
		}
		if time.Since(opened) > patience/4 { // the stream was healthy, and only quiet
			lost = time.Now()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		// A token that has run out in mid-stream may have been renewed.
		renewable := status.Code(err) == codes.Unauthenticated && (request.GetAfter() > before || time.Since(opened) > time.Second)
		retriable := status.Code(err) == codes.Unavailable || renewable
		if !retriable || time.Since(lost) > patience {
			return err
		}
		if bus.Sleep(ctx, 50*time.Millisecond) != nil {
			return err
		}
	}
}

// Drain waits for the end of a run's events.
func (c *Client) Drain(ctx context.Context, id string) error {
	events := make(chan *pb.WatchRunResponse)
	failed := make(chan error, 1)
	go func() { failed <- c.Watch(ctx, id, events) }()
	for {
		select {
		case <-events:
		case err := <-failed:
			return err
		}
	}
}
