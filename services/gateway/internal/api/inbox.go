package api

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const (
	// inboxPoll is how long an inbox goes without reading the index, as word of a new state can be lost.
	inboxPoll = 15 * time.Second
	// inboxPause is the least time between two reads, however busy the installation is.
	inboxPause = 250 * time.Millisecond
	inboxSize  = 1000
)

// Inbox handles WatchInbox.
type Inbox struct {
	Runs interface {
		SubscribeToStates() (*store.Subscription, error)
	}
	Index RunLister
}

// WatchInbox implements RunService.
func (i Inbox) WatchInbox(request *pb.WatchInboxRequest, stream pb.RunService_WatchInboxServer) error {
	ctx := stream.Context()
	// Subscribe first, so that nothing falls between a read and the wait.
	subscription, err := i.Runs.SubscribeToStates()
	if err != nil {
		return err
	}
	defer subscription.Close()
	var sent *pb.WatchInboxResponse
	for {
		waiting, err := i.waiting(ctx, request.GetLabels())
		if err != nil {
			return err
		}
		if sent == nil || !proto.Equal(sent, waiting) {
			if err := stream.Send(waiting); err != nil {
				return err
			}
			sent = waiting
		}
		if err := bus.Sleep(ctx, inboxPause); err != nil {
			return err
		}
		select {
		case <-subscription.Stored:
		case <-time.After(inboxPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (i Inbox) waiting(ctx context.Context, labels map[string]string) (*pb.WatchInboxResponse, error) {
	query := store.Query{Sees: access.CallerOf(ctx).Sees, States: runs.WaitingStates, Labels: labels, PageSize: inboxSize}
	page, _, err := i.Index.List(ctx, query)
	slices.SortStableFunc(page, func(a, b *pb.Run) int { return a.GetUpdateTime().AsTime().Compare(b.GetUpdateTime().AsTime()) })
	return &pb.WatchInboxResponse{Runs: page}, err
}
