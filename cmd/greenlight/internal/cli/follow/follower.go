package follow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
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
		composer: composer{screen: a.Stderr, client: c},
		run:      run,
		from:     run.GetUpdateTime().AsTime(),
		showing:  how.History,
	}
	f.feed.Skip(how.Before)
	err := f.loop(ctx, how.After)
	f.composer.close()
	f.prompter.input.Abandon()
	a.Stderr.Status("")
	return f.run, err
}

// A follower shows a run's events, and asks at its gates.
type follower struct {
	app      *app.App
	client   *client.Client
	feed     ui.Feed
	prompter Prompter
	composer composer
	// interrupted is set while the line that is being typed was begun before the open question.
	interrupted bool
	// replaced is set while the next line may be meant for a question that was withdrawn, as after a patch from elsewhere.
	// It lasts through the work in between, which can be over before the person has looked up.
	replaced bool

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
	go func() { ended <- f.client.Watch(ctx, request, events) }()
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	keys := time.NewTicker(keyInterval)
	defer keys.Stop()

	for {
		var done bool
		var err error
		select {
		case event := <-events:
			done = f.show(ctx, event)
		case line := <-f.prompter.lines():
			err = f.answer(ctx, line)
			done = f.prompter.leaving
		case <-keys.C:
			if f.composer.takeKeys(ctx, f.run) {
				f.feed.Tick()
			}
		case <-ticker.C:
			f.compose() // the process may have gone to the background, or come back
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
func (f *follower) show(ctx context.Context, event *pb.WatchRunResponse) (done bool) {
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
		f.withdraw(run)
	}
	f.showing = true
	f.run = run
	f.feed.Show(event)
	if run.GetQuestion() != "" && CanAsk(f.app) {
		f.app.Stderr.Question(run)
		f.showLink(ctx, run)
		f.ask(run)
		return false
	}
	if run.GetApproval() == nil {
		f.compose()
		f.showLink(ctx, run)
		return runs.Waiting(run) // a run that has ended ends its stream
	}
	if run.GetApproval().GetGate() != pb.Gate_GATE_PLAN { // the feed has shown the plan
		f.app.Stderr.Text(run.GetApproval().GetText())
	} else {
		f.app.Stderr.Unread(run)
	}
	ShowDrift(ctx, f.app.Stderr, f.client, run)
	f.showLink(ctx, run)
	if !CanAsk(f.app) {
		return true
	}
	f.ask(run)
	return false
}

// showLink says where a run that waits can be answered in a browser, if there is a review page.
func (f *follower) showLink(ctx context.Context, run *pb.Run) {
	if !runs.Waiting(run) {
		return
	}
	if link := f.client.RunLink(ctx, run.GetId()); link != "" {
		f.app.Stderr.Print("", "In a browser: "+prose.Line(link))
	}
}

// withdraw closes the open question, as the run has gone on to a later state with no answer from here.
func (f *follower) withdraw(later *pb.Run) {
	asked := f.prompter.run.GetApproval().GetId()
	f.replaced = !slices.ContainsFunc(later.GetDecisions(), func(decision *pb.Decision) bool {
		return decision.GetApprovalId() == asked && decision.GetAnswer() == pb.Answer_ANSWER_APPROVE
	})
	if f.replaced {
		f.app.Stderr.Print("")
		f.app.Stderr.Warn(changedElsewhere)
	} else {
		f.app.Stderr.Print("", ui.Faint("It was answered elsewhere."))
	}
	f.prompter.close()
	f.prompter.input.Abandon()
}

// compose lets a person type messages for as long as the run takes them.
func (f *follower) compose() {
	if runs.TakesMessages(f.run) && mayCompose(f.app) {
		f.composer.open()
	} else {
		f.composer.close()
	}
	f.feed.Draft = f.composer.draft
}

// ask hands the keyboard from the composer to the prompter.
func (f *follower) ask(run *pb.Run) {
	f.interrupted = f.composer.close()
	f.feed.Draft = nil
	if f.replaced {
		f.app.Stderr.Print("")
		f.app.Stderr.Warn("This is not what you were asked about before. Read it, and press Enter; then you can answer.")
	}
	f.prompter.open(run)
}

// answer gives a line to the prompter, unless it may be meant for the model or for an earlier gate.
func (f *follower) answer(ctx context.Context, line ui.Line) error {
	switch {
	case f.interrupted && !line.EOF:
		f.interrupted, f.replaced = false, false
		f.prompter.passOver("That only ended the line that you were typing, and answers nothing.")
	case f.replaced && !line.EOF:
		f.replaced = false
		f.prompter.passOver("That answers nothing, as what waits was changed while you were being asked. Read it above, and answer again.")
	default:
		return f.prompter.take(ctx, line)
	}
	return nil
}

// checkHolder notices a run that nobody works on. The holder may have left it to this process, or have no workers.
func (f *follower) checkHolder() error {
	if err := f.client.Failed(); err != nil {
		return err
	}
	holder := f.client.Holder()
	needsWorkers := runs.Working(f.run) && f.run.GetState() != pb.RunState_RUN_STATE_DELIVERING
	needsModel := runs.CallsModels(f.run.GetSpec())
	if !needsWorkers || holder.Lasting || holder.Endpoint != "" || holder.NoModel && !needsModel {
		return nil
	}
	f.idleTicks++
	if f.idleTicks == idleTicksBeforeNotice {
		lack := "has no model endpoint"
		if !needsModel {
			lack = "runs no checks"
		}
		const notice = "Process %d holds the data folder and %s. The run goes on here when it has left."
		f.app.Stderr.Warn(fmt.Sprintf(notice, holder.PID, lack))
	}
	if !needsModel {
		return nil
	}
	return f.client.CanWork()
}
