package look

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/internal/prose"
)

// An opener is one `greenlight open`.
type opener struct {
	app       *app.App
	client    *client.Client
	noBrowser bool
	// runID is empty for the inbox.
	runID string
}

// OpenCommand makes `greenlight open`.
func OpenCommand(a *app.App) *cobra.Command {
	o := &opener{app: a}
	command := &cobra.Command{
		Use: "open [ID]", Short: "Sign a browser in to the review page, at a run or at the inbox",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.CompleteID,
		RunE: func(command *cobra.Command, args []string) error { return o.open(command.Context(), args) },
	}
	command.Flags().BoolVar(&o.noBrowser, "no-browser", false, "only print the link")
	return command
}

func (o *opener) open(ctx context.Context, args []string) (err error) {
	o.client, err = o.app.Connect(ctx, app.WithWorkers) // what is approved on the page must go on
	if err != nil {
		return err
	}
	defer o.client.Close()
	if len(args) > 0 {
		run, err := o.client.Find(ctx, args[0])
		if err != nil {
			return err
		}
		o.runID = run.GetId()
	}
	page, err := o.client.PageURL(ctx)
	if err != nil {
		return err
	}
	if page == "" && o.app.Server == "" {
		return o.serve(ctx)
	}
	return o.giveLink(ctx)
}

// serve serves the page on loopback until the process is interrupted.
func (o *opener) serve(ctx context.Context) error {
	announced := false
	announce := func(address string) error {
		if announced {
			return nil
		}
		if err := o.giveLink(ctx); err != nil {
			return err
		}
		announced = true
		o.app.Stderr.Prose("Serving the review page at " + address + " until you press Ctrl-C.")
		if err := o.client.CanWork(); err != nil {
			o.app.Stderr.Warn("No run can call a model while this holds the data folder: " + err.Error())
		}
		return nil
	}
	err := o.client.ServePage(ctx, announce)
	if ctx.Err() != nil { // that is how it is meant to end
		return nil
	}
	return err
}

func (o *opener) giveLink(ctx context.Context) error {
	link, err := o.client.SignInLink(ctx, o.runID)
	if err != nil {
		return err
	}
	if o.app.JSON {
		err = app.PrintJSON(link)
	} else {
		_, err = fmt.Println(prose.Line(link.GetUrl()))
	}
	if err != nil {
		return err
	}
	opened := !o.noBrowser && startBrowser(ctx, link.GetUrl(), o.app.Stdout.Live)
	if opened {
		o.app.Stderr.Prose("Opening it in your browser. The link works once.")
	} else {
		o.app.Stderr.Prose("The link signs one browser in, until " + link.GetExpireTime().AsTime().Local().Format("15:04") + ".")
	}
	return nil
}
