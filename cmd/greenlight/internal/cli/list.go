package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func (a *app) listCommand() *cobra.Command {
	var (
		limit          uint32
		labels, states []string
	)
	command := &cobra.Command{Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		request := new(pb.ListRunsRequest)
		request.States, err = readStates(states)
		if err != nil {
			return err
		}
		request.Labels, err = readLabels(labels)
		if err != nil {
			return err
		}
		c, err := a.connect(command.Context(), false)
		if err != nil {
			return err
		}
		defer c.close()
		all, err := c.list(command.Context(), request, limit)
		switch {
		case err != nil:
			return err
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
	}
	command.Flags().Uint32Var(&limit, "limit", 50, "the `number` of runs to list, or 0 for all")
	command.Flags().StringSliceVar(&states, "state", nil,
		"only runs in this `state`, such as failed or needs-attention; or working, waiting or ended; repeatable")
	labelFilterFlag(command, &labels)
	names := slices.Sorted(maps.Keys(stateNames()))
	_ = command.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func labelFilterFlag(command *cobra.Command, to *[]string) {
	command.Flags().StringArrayVar(to, "label", nil, "only runs with this `KEY=VALUE`; repeat it to ask for several at once")
	option.TypedOnly(command.Flags(), "label")
}

// list reads pages until it has limit runs, or with zero all.
func (c *client) list(ctx context.Context, request *pb.ListRunsRequest, limit uint32) (*pb.ListRunsResponse, error) {
	all := new(pb.ListRunsResponse)
	const maxPageSize = 1000
	for {
		request.PageSize = maxPageSize
		request.PageToken = all.GetNextPageToken()
		if limit > 0 {
			request.PageSize = min(maxPageSize, limit-uint32(len(all.GetRuns())))
		}
		page, err := c.ListRuns(ctx, request)
		if err != nil {
			return nil, err
		}
		all.Runs = append(all.Runs, page.GetRuns()...)
		all.NextPageToken = page.GetNextPageToken()

		enough := limit > 0 && len(all.GetRuns()) >= int(limit)
		if enough || all.GetNextPageToken() == "" {
			return all, nil
		}
	}
}

// stateNames gives each state under its own name, and under that of its group.
func stateNames() map[string][]pb.RunState {
	names := map[string][]pb.RunState{}
	for number := range pb.RunState_name {
		run := &pb.Run{State: pb.RunState(number)}
		group := "waiting"
		switch {
		case number == 0:
			continue
		case runs.Final(run):
			group = "ended"
		case runs.Working(run):
			group = "working"
		}
		for _, name := range []string{group, strings.ReplaceAll(ui.State(run.GetState()), " ", "-")} {
			names[name] = append(names[name], run.GetState())
		}
	}
	return names
}

func readStates(words []string) (states []pb.RunState, err error) {
	names := stateNames()
	for _, word := range option.Trimmed(words) {
		name := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(word))
		named := names[strings.TrimPrefix(name, "run-state-")]
		states = append(states, named...)
		if named == nil {
			return nil, fmt.Errorf("--state %.60q is not one of %s", word, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
		}
	}
	return states, nil
}
