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

// Watch sends a run's events from the request's cursor, which it moves along. Each comes once, across changes of gateway.
func (c *Client) Watch(ctx context.Context, request *pb.WatchRunRequest, events chan<- *pb.WatchRunResponse) error {
	// patience is how long the gateway may stay away.
	const patience = 2 * time.Minute
	lastHealthy := time.Now()
	for {
		opened := time.Now()
		cursor := request.GetAfter()
		lastEvent, err := c.relay(ctx, request, events)
		if errors.Is(err, io.EOF) {
			return nil
		}
		lasted := time.Since(opened)
		if lasted > patience/4 { // the stream was healthy, though it may have been quiet
			lastHealthy = time.Now()
		} else if !lastEvent.IsZero() {
			lastHealthy = lastEvent
		}

		// A token that has run out in mid-stream may have been renewed.
		wasAccepted := request.GetAfter() > cursor || lasted > time.Second
		renewable := status.Code(err) == codes.Unauthenticated && wasAccepted
		retriable := status.Code(err) == codes.Unavailable || renewable
		if !retriable || time.Since(lastHealthy) > patience {
			return err
		}
		if bus.Sleep(ctx, 50*time.Millisecond) != nil {
			return err
		}
	}
}

// relay passes on the events of one stream, until that ends in an error or io.EOF. It returns when the last came, or zero.
func (c *Client) relay(ctx context.Context, request *pb.WatchRunRequest, events chan<- *pb.WatchRunResponse) (time.Time, error) {
	var lastEvent time.Time
	stream, err := c.WatchRun(ctx, request)
	if err != nil {
		return lastEvent, err
	}
	for {
		event, err := stream.Recv()
		if err != nil {
			return lastEvent, err
		}
		request.After = event.GetCursor()
		lastEvent = time.Now()
		select {
		case events <- event:
		case <-ctx.Done():
		}
	}
}
