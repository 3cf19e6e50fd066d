package cli

import (
	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func (a *app) listCommand() *cobra.Command {
	var limit uint32
	var waiting bool
	command := &cobra.Command{Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		c, err := a.connect(command.Context(), false)
		if err != nil {
			return err
		}
		defer c.close()
		request, all := new(pb.ListRunsRequest), new(pb.ListRunsResponse)
		if waiting {
			request.States = []pb.RunState{pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL, pb.RunState_RUN_STATE_NEEDS_ATTENTION}
		}
		for more := true; more; more = all.GetNextPageToken() != "" && (limit == 0 || len(all.GetRuns()) < int(limit)) {
			if request.PageSize, request.PageToken = 1000, all.GetNextPageToken(); limit > 0 {
				request.PageSize = min(1000, limit-uint32(len(all.GetRuns())))
			}
			page, err := c.ListRuns(command.Context(), request)
			if err != nil {
				return err
			}
			all.Runs, all.NextPageToken = append(all.Runs, page.GetRuns()...), page.GetNextPageToken()
		}
		switch {
		case a.json:
			return printJSON(all)
		case len(all.GetRuns()) == 0:
			a.stderr.Print("No runs.")
		default:
			a.stdout.List(all.GetRuns())
		}
		if all.GetNextPageToken() != "" {
			a.stderr.Print(ui.Faint("There are older runs; --limit 0 lists all."))
		}
		return nil
	}}
	command.Flags().Uint32Var(&limit, "limit", 50, "the `number` of runs to list, or 0 for all")
	command.Flags().BoolVar(&waiting, "waiting", false, "only runs that wait for a person")
	return command
}
