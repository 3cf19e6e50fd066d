package look

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// ListCommand makes `greenlight list`.
func ListCommand(a *app.App) *cobra.Command {
	var (
		limit          uint32
		labels, states []string
	)
	command := &cobra.Command{Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		request := new(pb.ListRunsRequest)
		request.States, err = app.ReadStates(states)
		if err != nil {
			return err
		}
		request.Labels, err = app.ReadLabels(labels)
		if err != nil {
			return err
		}
		c, err := a.Connect(command.Context(), app.NoWorkers)
		if err != nil {
			return err
		}
		defer c.Close()
		all, err := c.List(command.Context(), request, limit)
		switch {
		case err != nil:
			return err
		case a.JSON:
			return app.PrintJSON(all)
		case len(all.GetRuns()) == 0:
			a.Stderr.Print("No runs.")
		default:
			a.Stdout.List(all.GetRuns())
		}
		if all.GetNextPageToken() != "" {
			a.Stderr.Print(ui.Faint("There are older runs; --limit 0 lists all."))
		}
		return nil
	}
	command.Flags().Uint32Var(&limit, "limit", 50, "the `number` of runs to list, or 0 for all")
	command.Flags().StringSliceVar(&states, "state", nil,
		"only runs in this `state`, such as failed or needs-attention; or working, waiting or ended; repeatable")
	app.LabelFilterFlag(command, &labels)
	names := slices.Sorted(maps.Keys(app.StateNames()))
	_ = command.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return command
}
