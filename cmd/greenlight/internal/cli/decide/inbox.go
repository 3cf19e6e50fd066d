package decide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// InboxCommand makes `greenlight inbox`.
func InboxCommand(a *app.App) *cobra.Command {
	var labels []string
	var watch bool
	command := &cobra.Command{
		Use: "inbox", Short: "Answer each gate that waits, oldest first", Args: cobra.NoArgs,
	}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		ctx := command.Context()
		asking := follow.CanAsk(a) && !a.JSON
		in := &inbox{App: a, offered: map[string]bool{}, staying: watch}
		in.labels, err = app.ReadLabels(labels)
		if err != nil {
			return err
		}
		in.client, err = a.Connect(ctx, asking || watch)
		if err != nil {
			return err
		}
		defer in.client.Close()
		in.prompter = follow.NewPrompter(a, in.client)
		switch {
		case watch && asking:
			err = in.stay(ctx)
		case watch:
			err = in.log(ctx)
		case asking:
			err = in.walk(ctx)
		}
		if err != nil {
			return err
		}
		return in.summarise(ctx, asking)
	}
	app.LabelFilterFlag(command, &labels)
	command.Flags().BoolVar(&watch, "watch", false, "stay, and put each new gate as it comes; without a terminal, print a line for each")
	option.TypedOnly(command.Flags(), "watch")
	return command
}

// pollInterval is the time between two looks at the runs.
const pollInterval = 250 * time.Millisecond

// An inbox asks a person about one gate after another.
type inbox struct {
	*app.App
	client   *client.Client
	prompter *follow.Prompter
	labels   map[string]string
	// offered holds the states that have been asked about, by run and time.
	offered map[string]bool
	// tracked are the runs that were asked about, until they wait again or end.
	tracked []string
	// staying is set with --watch.
	staying bool
	// leaving is set once the person has chosen to answer no more.
	leaving bool
	// undelivered is why branches could not be imported.
	undelivered error
}

// waiting lists the runs in some states, from the one that has waited longest.
func (in *inbox) waiting(ctx context.Context, states []pb.RunState) ([]*pb.Run, error) {
	found, err := in.client.List(ctx, &pb.ListRunsRequest{States: states, Labels: in.labels}, 0)
	slices.SortFunc(found.GetRuns(), func(a, b *pb.Run) int { return a.GetUpdateTime().AsTime().Compare(b.GetUpdateTime().AsTime()) })
	return found.GetRuns(), err
}

// takesAnswer reports whether a run, whole or as listed, waits at a gate or with a model's question.
func takesAnswer(run *pb.Run) bool {
	return slices.Contains(runs.GateStates, run.GetState()) || run.GetQuestion() != ""
}

// stateKey identifies one state of one run.
func stateKey(run *pb.Run) string { return run.GetId() + run.GetUpdateTime().AsTime().String() }

// walk goes on until the person leaves, or every gate has been offered and no run needs this process.
func (in *inbox) walk(ctx context.Context) error {
	for {
		// In this order, a run that is found at rest has its next gate in the list.
		busy, err := in.track(ctx)
		if err != nil {
			return err
		}
		gates, err := in.waiting(ctx, runs.WaitingStates)
		if err != nil {
			return err
		}
		gates = slices.DeleteFunc(gates, func(run *pb.Run) bool { return in.leaving || in.offered[stateKey(run)] || !takesAnswer(run) })

		switch {
		case len(gates) > 0:
			err = in.askAboutEach(ctx, gates)
		case busy > 0:
			in.Stderr.Status(ui.Faint(prose.Count(busy, "run") + " at work; Ctrl-C leaves, and loses nothing"))
			err = bus.Sleep(ctx, pollInterval)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (in *inbox) askAboutEach(ctx context.Context, gates []*pb.Run) error {
	for i, run := range gates {
		err := in.askAbout(ctx, run.GetId(), fmt.Sprintf("%d of %d", i+1, len(gates)))
		if err != nil || in.leaving {
			return err
		}
	}
	return nil
}

// askAbout shows a run's gate, if it still waits, and takes the answer.
func (in *inbox) askAbout(ctx context.Context, id, place string) error {
	response, err := in.client.GetRun(ctx, &pb.GetRunRequest{RunId: id})
	run := response.GetRun()
	if err != nil || !takesAnswer(run) || in.offered[stateKey(run)] {
		return err
	}
	in.offered[stateKey(run)] = true
	if !slices.Contains(in.tracked, id) {
		in.tracked = append(in.tracked, id)
	}
	in.Stderr.Prose("", ui.Cyan("Gate "+place)+"  "+ui.Labels(run))
	in.Stderr.Header(run)
	if run.GetQuestion() != "" {
		in.Stderr.Question(run)
	} else {
		in.Stderr.Text(run.GetApproval().GetText())
	}
	follow.ShowDrift(ctx, in.Stderr, in.client, run)
	in.leaving, err = in.prompter.Ask(ctx, response)
	if client.IsTransient(err) { // the answer may not have arrived
		delete(in.offered, stateKey(run))
	}
	lacksRole := client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_ROLE)
	if client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_OWN_RUN) || lacksRole && in.staying {
		in.Stderr.Warn(prose.Line(client.Message(err)))
		return nil
	}
	return err
}

// track imports what the answered runs have delivered, and counts those that are worth waiting for.
func (in *inbox) track(ctx context.Context) (busy int, err error) {
	var still []string
	for _, id := range in.tracked {
		response, err := in.client.GetRun(ctx, &pb.GetRunRequest{RunId: id})
		run := response.GetRun()
		switch {
		case err != nil:
			return 0, err
		case run.GetState() == pb.RunState_RUN_STATE_DELIVERING:
			busy++
		case runs.Working(run) && !in.leaving && !in.client.Holder().Lasting: // it would pause with this process
			if err := errors.Join(in.client.Failed(), in.client.CanWork()); err != nil {
				return 0, fmt.Errorf("%w\nYour answers are kept", err)
			}
			if !in.staying {
				busy++
			}
		case runs.Final(run):
			in.Stderr.Print(fmt.Sprintf("Run %s: %s", id, ui.Remark(report.State(run))))
			if run.GetBranch() != "" {
				err := checkout.ImportInto(ctx, in.App, in.client, run, checkout.Nearest(ctx, run))
				in.undelivered = errors.Join(in.undelivered, err)
			}
			continue
		case runs.Waiting(run):
			continue
		}
		still = append(still, id)
	}
	in.tracked = still
	return busy, nil
}

// summarise says what still waits, and sets the exit code.
func (in *inbox) summarise(ctx context.Context, asked bool) error {
	left, err := in.waiting(ctx, runs.WaitingStates)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		in.Code = app.ExitWaiting
	}
	switch {
	case in.JSON:
		return app.PrintJSON(&pb.ListRunsResponse{Runs: left})
	case len(left) == 0:
		in.Stderr.Print("Nothing waits.")
	default:
		in.Stdout.List(left)
		in.Stderr.Print("To see one, with the commands that answer it: greenlight show ID")
		if !asked {
			in.Stderr.Print("In a terminal, this command asks about each gate in turn.")
		}
	}
	n := len(in.tracked)
	if n > 0 && in.client.Holder().Lasting {
		in.Stderr.Print("At work on the server: " + prose.Count(n, "run") + ".")
	} else if n > 0 {
		in.Stderr.Prose("Not yet finished: " + prose.Some(in.tracked) + ". They go on whenever greenlight works on any run here.")
	}
	if in.undelivered != nil {
		in.Code = app.ExitFailed
	}
	return in.undelivered
}
