// Package follow shows a run as it goes, and asks a person at its gates.
package follow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// Options say how to follow a run.
type Options struct {
	// History shows what happened before the given state too.
	History bool
	Detach  bool
	// After, if set, is a cursor up to which the history is not even read. Before is then a state from that history.
	After  uint64
	Before *pb.Run
}

// Run shows a run from a given state until it ends or waits for someone who is not here.
func Run(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, how Options) error {
	if how.Detach {
		a.Stderr.Print("Follow it with: greenlight watch " + run.GetId())
		return a.Conclude(run, run.GetId())
	}
	run, err := Events(ctx, a, c, run, how)
	if ctx.Err() != nil {
		interrupted(a, c, run.GetId())
		return errors.Join(ctx.Err(), a.Conclude(run, ""))
	}
	if err != nil {
		return fmt.Errorf("%s\nThe run is kept. Take it up with: greenlight watch %s", status.Convert(err).Message(), run.GetId())
	}
	if runs.ReadOnly(run.GetSpec()) && run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && !a.JSON {
		a.Stderr.Print("")
		a.Stdout.Prose(prose.Indented("", run.GetSummary())...)
	} else if run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && run.GetBranch() == "" {
		a.Stderr.Text(report.Summary("Summary", run))
	}
	a.Stderr.Outcome(run)
	MarkSeen(a, run)
	if run.GetBranch() != "" {
		err = checkout.ImportIfLocal(ctx, a, c, run)
	}
	failure := a.Conclude(run, run.GetBranch())
	if err != nil {
		a.Code = app.ExitFailed
	}
	return errors.Join(err, failure)
}

func interrupted(a *app.App, c *client.Client, id string) {
	fate := "Run " + id + " is paused with its work kept. It goes on when greenlight next works on any run here."
	holder := c.Holder()
	if holder.Lasting {
		fate = "Run " + id + " goes on at the server."
	} else if holder.PID != os.Getpid() && holder.Endpoint != "" {
		fate = fmt.Sprintf("Run %s goes on in process %d, which holds the data folder.", id, holder.PID)
	}
	a.Stderr.Prose("", ui.Yellow("Interrupted.")+" "+fate)
	a.Stderr.Print("  To resume: greenlight watch "+id, "  To end it: greenlight cancel "+id)
}

const (
	// TickInterval is how often the status line is redrawn.
	TickInterval = 100 * time.Millisecond
	// idleTicksBeforeNotice is how long nobody works on a run before the user is told why.
	idleTicksBeforeNotice = 20
)

// A follower shows a run's events, and asks at its gates.
type follower struct {
	*app.App
	client *client.Client
	feed   ui.Feed
	// run is the newest state, and from is the time of the first that is not history.
	run       *pb.Run
	from      time.Time
	after     uint64
	showing   bool
	prompt    prompt
	idleTicks int
}

// Events is Run with no closing words. It returns the last state that it saw.
func Events(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, how Options) (*pb.Run, error) {
	f := &follower{App: a, client: c, run: run, from: run.GetUpdateTime().AsTime(), feed: ui.Feed{Screen: a.Stderr}, showing: how.History}
	f.feed.Skip(how.Before)
	f.after = how.After
	err := f.loop(ctx)
	a.Stderr.Status("")
	return f.run, err
}

func (f *follower) loop(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	events := make(chan *pb.WatchRunResponse)
	failed := make(chan error, 1)
	request := &pb.WatchRunRequest{RunId: f.run.GetId(), After: f.after, Output: f.Stderr.Live}
	go func() { failed <- f.client.WatchFrom(ctx, request, events) }()
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	for done := false; !done; {
		var err error
		select {
		case event := <-events:
			done = f.see(event)
		case line := <-f.prompt.lines():
			done, err = f.answer(ctx, line)
		case <-ticker.C:
			f.feed.Tick()
			err = f.checkHolder()
		case err = <-failed:
			done = true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkHolder notices a run that nobody works on. The holder may have left it to this process, or have no workers.
func (f *follower) checkHolder() error {
	if err := f.client.Failed(); err != nil {
		return err
	}
	holder := f.client.Holder()
	needsNoModel := runs.Waiting(f.run) || runs.Final(f.run) || f.run.GetState() == pb.RunState_RUN_STATE_DELIVERING
	if needsNoModel || holder.Lasting || holder.Endpoint != "" {
		return nil
	}
	f.idleTicks++
	if f.idleTicks == idleTicksBeforeNotice {
		const notice = "Process %d holds the data folder and has no model endpoint. The run goes on here when it has left."
		f.Stderr.Prose(ui.Yellow(fmt.Sprintf(notice, holder.PID)))
	}
	return f.client.CanWork()
}

// see shows an event, and reports whether the run now waits for someone who is not here.
func (f *follower) see(event *pb.WatchRunResponse) (done bool) {
	run := event.GetRun()
	current := run != nil && !run.GetUpdateTime().AsTime().Before(f.from)
	if current && f.prompt.open {
		f.Stderr.Print("", ui.Faint("It was answered elsewhere."))
		f.prompt.open = false
	}
	f.showing = f.showing || current
	if f.showing {
		f.feed.Show(event)
	} else if run != nil {
		f.feed.Skip(run)
	}
	if !current {
		return false
	}
	f.run = run
	if run.GetApproval() == nil {
		return runs.Waiting(run) // a run that has ended ends its stream
	}
	if run.GetApproval().GetGate() != pb.Gate_GATE_PLAN { // the feed has shown the plan
		f.Stderr.Text(run.GetApproval().GetText())
	}
	if !CanAsk(f.App) {
		return true
	}
	f.offer()
	return false
}

// SinceFound follows a run from the state that find read. Its history can be long, and is left unread.
func SinceFound(c *client.Client, detach bool) Options {
	return Options{Detach: detach, Before: c.Found().GetRun(), After: c.Found().GetWatchAfter()}
}
