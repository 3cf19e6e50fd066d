// Package follow shows a run as it goes, and asks a person at its gates.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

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
	// Detach only says how to follow the run.
	Detach bool
	// Clone, if set, is the repository that gets the branch, in place of the nearest.
	Clone string
	// After, if set, is a cursor up to which the history is not even read. Before is then a state from that history.
	After  uint64
	Before *pb.Run
	// AtEnd, if set, is given the last state after the closing words. Its failure is the command's.
	AtEnd func(*pb.Run) error
}

// Run shows a run from a given state until it ends or waits for someone who is not here.
func Run(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, how Options) error {
	if how.Detach {
		a.Stderr.Print("Follow it with: greenlight watch " + run.GetId())
		return a.Conclude(run, run.GetId())
	}
	run, err := Events(ctx, a, c, run, how)
	if ctx.Err() != nil {
		showInterruption(a, c, run.GetId())
		return errors.Join(ctx.Err(), a.Conclude(run, ""))
	}
	if err != nil {
		return fmt.Errorf("%w\nThe run is kept. Take it up with: greenlight watch %s", err, run.GetId())
	}
	showAnswer(a, run)
	a.Stderr.Outcome(run)
	MarkSeen(a, run)
	var importErr error
	if run.GetBranch() != "" {
		root := cmp.Or(how.Clone, checkout.Nearest(ctx, run))
		importErr = checkout.ImportInto(ctx, a, c, run, root)
	}
	showDriftAtEnd(ctx, a, c, run)
	var atEndErr error
	if how.AtEnd != nil {
		atEndErr = how.AtEnd(run)
	}
	printErr := a.Conclude(run, run.GetBranch())
	if importErr != nil {
		a.Code = app.ExitFailed
	}
	if atEndErr != nil && a.Code != app.ExitFailed {
		a.Code = app.ExitUsage
	}
	return errors.Join(importErr, atEndErr, printErr)
}

// showAnswer shows the summary of a run that has come to its end with no branch. That of a question is its result, so goes to stdout.
func showAnswer(a *app.App, run *pb.Run) {
	if runs.VerifiesOnly(run.GetSpec()) && run.GetVerdict() != nil {
		a.Stderr.Text(report.Diff(run))
		return
	}
	if run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED && run.GetCause() != pb.Cause_CAUSE_REVIEW {
		return
	}
	if runs.ReadOnly(run.GetSpec()) && !a.JSON {
		a.Stderr.Print("")
		a.Stdout.Prose(prose.Indented("", run.GetSummary())...)
	} else if run.GetBranch() == "" {
		a.Stderr.Text(report.Summary("Summary", run))
	}
}

// showInterruption says what becomes of a run that this process stops following.
func showInterruption(a *app.App, c *client.Client, id string) {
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

// SinceFound follows a run from the state that the client's Find read. Its history can be long, and is left unread.
func SinceFound(c *client.Client, detach bool) Options {
	return Options{Detach: detach, Before: c.Found().GetRun(), After: c.Found().GetWatchAfter()}
}
