package decide

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

const (
	gatewayAway = "The gateway is away. Waiting for it to come back."
	// retryWalk follows a call that failed while the stream of changes held.
	retryWalk = 5 * time.Second
)

// arrivals tells which runs have come to wait since the list before.
type arrivals struct{ known map[string]bool }

func (a *arrivals) in(waiting []*pb.Run) (fresh []*pb.Run) {
	known := map[string]bool{}
	for _, run := range waiting {
		known[stateKey(run)] = true
		if !a.known[stateKey(run)] {
			fresh = append(fresh, run)
		}
	}
	a.known = known
	return fresh
}

// log prints a line for each run that comes to wait, until ctx ends.
func (in *inbox) log(ctx context.Context) error {
	var arrived arrivals
	changed := func(waiting []*pb.Run) {
		for _, run := range arrived.in(waiting) {
			if in.JSON {
				line, _ := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(run) // what was decoded can be encoded
				fmt.Println(string(line))
			} else {
				in.Stdout.Print(ui.Waiting(run))
			}
		}
	}
	lost := func() { in.Stderr.Warn(gatewayAway) }
	return in.client.FollowInbox(ctx, in.labels, client.InboxWatcher{Changed: changed, Lost: lost})
}

// stay walks the gates whenever they change, until the person leaves.
func (in *inbox) stay(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// It holds only the newest list, as a question can stay open for long. A nil list means that the gateway is away.
	latest := make(chan *pb.WatchInboxResponse, 1)
	replace := func(list *pb.WatchInboxResponse) {
		select {
		case <-latest:
		default:
		}
		latest <- list
	}
	watcher := client.InboxWatcher{
		Changed: func(waiting []*pb.Run) { replace(&pb.WatchInboxResponse{Runs: waiting}) },
		Lost:    func() { replace(nil) },
	}
	ended := make(chan error, 1)
	go func() { ended <- in.client.FollowInbox(ctx, in.labels, watcher) }()

	var arrived arrivals
	var retry <-chan time.Time
	for !in.leaving {
		select {
		case err := <-ended:
			return err
		case <-retry:
		case list := <-latest:
			if list == nil {
				retry = nil
				in.Stderr.Status(ui.Yellow(gatewayAway))
				continue
			}
			in.tellOfStopped(arrived.in(list.GetRuns()))
		}
		retry = nil
		err := in.walk(ctx)
		switch {
		case client.IsTransient(err):
			in.Stderr.Status(ui.Yellow(gatewayAway))
			retry = time.After(retryWalk)
		case err != nil:
			return err
		default:
			in.Stderr.Status(ui.Faint("Waiting for the next gate; Ctrl-C leaves"))
		}
	}
	return nil
}

// tellOfStopped names the runs that wait with nothing to ask about.
func (in *inbox) tellOfStopped(waiting []*pb.Run) {
	for _, run := range waiting {
		if !takesAnswer(run) {
			in.Stderr.Warn(report.NextStep(run))
		}
	}
}
