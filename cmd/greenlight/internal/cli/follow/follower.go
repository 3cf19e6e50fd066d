package follow

import (
	"context"
	"fmt"
	"time"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// TickInterval is how often the status line is redrawn.
	TickInterval = 100 * time.Millisecond
	// idleTicksBeforeNotice is how long nobody works on a run before the user is told why.
	idleTicksBeforeNotice = 20
)

// Events is Run with no closing words. It returns the last state that it saw.
func Events(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, how Options) (*pb.Run, error) {
	f := &follower{
		app:      a,
		client:   c,
		feed:     ui.Feed{Screen: a.Stderr},
		prompter: Prompter{app: a, client: c},
		run:      run,
		from:     run.GetUpdateTime().AsTime(),
		showing:  how.History,
	}
	f.feed.Skip(how.Before)
	err := f.loop(ctx, how.After)
	a.Stderr.Status("")
	return f.run, err
}

// A follower shows a run's events, and asks at its gates.
type follower struct {
	app      *app.App
	client   *client.Client
	feed     ui.Feed
	prompter Prompter

	// run is the newest state.
	run *pb.Run
	// from is the time of the first state that is not history.
	from time.Time
	// showing is unset while history is being skipped.
	showing   bool
	idleTicks int
}

// loop takes events from a cursor on, typed lines and ticks, until the run ends or waits for someone who is not here.
func (f *follower) loop(ctx context.Context, after uint64) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	events := make(chan *pb.WatchRunResponse)
	ended := make(chan error, 1)
	request := &pb.WatchRunRequest{RunId: f.run.GetId(), After: after, Output: f.app.Stderr.Live}
	go func() { ended <- f.client.WatchFrom(ctx, request, events) }()
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()

	for {
		var done bool
		var err error
		select {
		case event := <-events:
			done = f.show(event)
		case line := <-f.prompter.lines():
			err = f.prompter.take(ctx, line)
			done = f.prompter.leaving
		case <-ticker.C:
			f.feed.Tick()
			err = f.checkHolder()
		case err := <-ended:
			return err
		}
		if done || err != nil {
			return err
		}
	}
}

// show takes in an event, and reports whether the run now waits for someone who is not here.
func (f *follower) show(event *pb.WatchRunResponse) (done bool) {
	run := event.GetRun()
	isNewState := run != nil && !run.GetUpdateTime().AsTime().Before(f.from)
	if !isNewState {
		if f.showing {
			f.feed.Show(event)
		} else if run != nil {
			f.feed.Skip(run)
		}
		return false
	}

	if f.prompter.isOpen() {
		f.app.Stderr.Print("", ui.Faint("It was answered elsewhere."))
		f.prompter.close()
	}
	f.showing = true
	f.run = run
	f.feed.Show(event)
	if run.GetApproval() == nil {
		return runs.Waiting(run) // a run that has ended ends its stream
	}
	if run.GetApproval().GetGate() != pb.Gate_GATE_PLAN { // the feed has shown the plan
		f.app.Stderr.Text(run.GetApproval().GetText())
	}
	if !CanAsk(f.app) {
		return true
	}
	f.prompter.open(run)
	return false
}

// checkHolder notices a run that nobody works on. The holder may have left it to this process, or have no workers.
func (f *follower) checkHolder() error {
	if err := f.client.Failed(); err != nil {
		return err
	}
	holder := f.client.Holder()
	needsModel := runs.Working(f.run) && f.run.GetState() != pb.RunState_RUN_STATE_DELIVERING
	if !needsModel || holder.Lasting || holder.Endpoint != "" {
		return nil
	}
	f.idleTicks++
	if f.idleTicks == idleTicksBeforeNotice {
		const notice = "Process %d holds the data folder and has no model endpoint. The run goes on here when it has left."
		f.app.Stderr.Warn(fmt.Sprintf(notice, holder.PID))
	}
	return f.client.CanWork()
}
