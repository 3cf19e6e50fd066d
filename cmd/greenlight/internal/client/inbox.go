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

// The pauses before a lost inbox is opened again.
const (
	firstInboxPause   = 250 * time.Millisecond
	longestInboxPause = 5 * time.Second
)

// An InboxWatcher is told what FollowInbox learns.
type InboxWatcher struct {
	// Changed gets all the runs that wait, at first and after each change.
	Changed func(waiting []*pb.Run)
	// Lost is called once each time that the gateway goes away.
	Lost func()
}

// FollowInbox goes on until ctx ends or the gateway refuses it. It waits for a gateway that is away, however long that takes.
func (c *Client) FollowInbox(ctx context.Context, labels map[string]string, watcher InboxWatcher) error {
	pause := firstInboxPause
	for {
		accepted, err := c.relayInbox(ctx, labels, watcher.Changed)
		// A token that has run out in mid-stream may have been renewed.
		renewable := accepted && status.Code(err) == codes.Unauthenticated
		away := IsTransient(err) || errors.Is(err, io.EOF)
		switch {
		case status.Code(err) == codes.Unimplemented:
			return errors.New("the gateway is of a release that cannot watch an inbox; use `greenlight inbox` without --watch")
		case !away && !renewable:
			return err
		case away && accepted:
			watcher.Lost()
			pause = firstInboxPause
		}
		if err := errors.Join(c.Failed(), bus.Sleep(ctx, pause)); err != nil {
			return err
		}
		pause = min(2*pause, longestInboxPause)
	}
}

// relayInbox passes on the lists of one stream, and reports whether there was any.
func (c *Client) relayInbox(ctx context.Context, labels map[string]string, changed func([]*pb.Run)) (accepted bool, err error) {
	stream, err := c.WatchInbox(ctx, &pb.WatchInboxRequest{Labels: labels})
	if err != nil {
		return false, err
	}
	for {
		response, err := stream.Recv()
		if err != nil {
			return accepted, err
		}
		accepted = true
		changed(response.GetRuns())
	}
}
