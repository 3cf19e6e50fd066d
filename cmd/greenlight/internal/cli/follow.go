package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// followOptions say how to follow a run.
type followOptions struct {
	// history shows what happened before the given state too.
	history bool
	detach  bool
	// after, if set, is a cursor up to which the history is not even read. before is then a state from that history.
	after  uint64
	before *pb.Run
}

// follow shows a run from a given state until it ends or waits for someone who is not here.
func (a *app) follow(ctx context.Context, c *client, run *pb.Run, how followOptions) error {
	if how.detach {
		a.stderr.Print("Follow it with: greenlight watch " + run.GetId())
		return a.conclude(run, run.GetId())
	}
	f := &follower{app: a, client: c, run: run, from: run.GetUpdateTime().AsTime(), feed: ui.Feed{Screen: a.stderr}, showing: how.history}
	f.feed.Skip(how.before)
	f.after = how.after
	err := f.loop(ctx)
	a.stderr.Status("")
	run = f.run
	if ctx.Err() != nil {
		a.interrupted(c, run.GetId())
		return errors.Join(ctx.Err(), a.conclude(run, ""))
	}
	if err != nil {
		return fmt.Errorf("%s\nThe run is kept. Take it up with: greenlight watch %s", status.Convert(err).Message(), run.GetId())
	}
	if runs.ReadOnly(run.GetSpec()) && run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && !a.json {
		a.stderr.Print("")
		a.stdout.Prose(prose.Indented("", run.GetSummary())...)
	} else if run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && run.GetBranch() == "" {
		a.stderr.Text(append([]string{"Summary"}, prose.Indented("  ", run.GetSummary())...))
	}
	a.stderr.Outcome(run)
	a.markSeen(run)
	if run.GetBranch() != "" {
		err = a.importIfLocal(ctx, c, run)
	}
	failure := a.conclude(run, run.GetBranch())
	if err != nil {
		a.code = exitFailed
	}
	return errors.Join(err, failure)
}

// conclude sets the exit code, and prints for a script either the run or one plain line.
func (a *app) conclude(run *pb.Run, line string) error {
	a.code = exitCode(run)
	if a.json {
		return printJSON(run)
	}
	if line != "" && !a.stdout.Live {
		a.stdout.Print(prose.Line(line))
	}
	return nil
}

func (a *app) interrupted(c *client, id string) {
	fate := "Run " + id + " is paused with its work kept. It goes on when greenlight next works on any run here."
	holder := c.holder()
	if holder.Lasting {
		fate = "Run " + id + " goes on at the server."
	} else if holder.PID != os.Getpid() && holder.Endpoint != "" {
		fate = fmt.Sprintf("Run %s goes on in process %d, which holds the data folder.", id, holder.PID)
	}
	a.stderr.Prose("", ui.Yellow("Interrupted.")+" "+fate)
	a.stderr.Print("  To resume: greenlight watch "+id, "  To end it: greenlight cancel "+id)
}

const (
	// tickInterval is how often the status line is redrawn.
	tickInterval = 100 * time.Millisecond
	// idleTicksBeforeNotice is how long nobody works on a run before the user is told why.
	idleTicksBeforeNotice = 20
)

// A follower shows a run's events, and asks at its gates.
type follower struct {
	*app
	client *client
	feed   ui.Feed
	// run is the newest state, and from is the time of the first that is not history.
	run       *pb.Run
	from      time.Time
	after     uint64
	showing   bool
	prompt    prompt
	idleTicks int
}

func (f *follower) loop(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	events := make(chan *pb.WatchRunResponse)
	failed := make(chan error, 1)
	request := &pb.WatchRunRequest{RunId: f.run.GetId(), After: f.after, Output: f.stderr.Live}
	go func() { failed <- f.client.watchFrom(ctx, request, events) }()
	ticker := time.NewTicker(tickInterval)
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
	if err := f.client.failed(); err != nil {
		return err
	}
	holder := f.client.holder()
	needsNoModel := runs.Waiting(f.run) || runs.Final(f.run) || f.run.GetState() == pb.RunState_RUN_STATE_DELIVERING
	if needsNoModel || holder.Lasting || holder.Endpoint != "" {
		return nil
	}
	f.idleTicks++
	if f.idleTicks == idleTicksBeforeNotice {
		const notice = "Process %d holds the data folder and has no model endpoint. The run goes on here when it has left."
		f.stderr.Prose(ui.Yellow(fmt.Sprintf(notice, holder.PID)))
	}
	return f.client.canWork()
}

// see shows an event, and reports whether the run now waits for someone who is not here.
func (f *follower) see(event *pb.WatchRunResponse) (done bool) {
	run := event.GetRun()
	current := run != nil && !run.GetUpdateTime().AsTime().Before(f.from)
	if current && f.prompt.open {
		f.stderr.Print("", ui.Faint("It was answered elsewhere."))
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
		f.stderr.Text(run.GetApproval().GetText())
	}
	if !f.canAsk() {
		return true
	}
	f.offer()
	return false
}
