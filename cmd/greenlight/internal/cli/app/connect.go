package app

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
)

// Whether a process that has to host the gateway runs the workers too. A command that sets no work going needs none.
const (
	WithWorkers = true
	NoWorkers   = false
)

// Connect reaches a gateway: that of --server, or else the data folder's.
func (a *App) Connect(ctx context.Context, workers bool) (*client.Client, error) {
	if a.Server != "" {
		dir, _ := a.Folder() // a machine with no data folder has no token of its own
		server := client.Server{Address: a.Server, TLS: a.TLS, Token: a.Token, LocalTokenFile: filepath.Join(dir, TokenName)}
		return client.Dial(ctx, server)
	}
	config, err := a.HostConfig(bus.Services...)
	if err != nil {
		return nil, err
	}
	// Only this user can reach the socket, so each run's own --sandbox is the operator's choice.
	config.Gateway.Sandboxes = []pb.Sandbox{pb.Sandbox_SANDBOX_DOCKER, pb.Sandbox_SANDBOX_LOCAL}
	if config.Pods.GuestImage != "" { // nobody else's cluster is so much as swept
		config.Gateway.Sandboxes = append(config.Gateway.Sandboxes, pb.Sandbox_SANDBOX_KUBERNETES)
	}
	switch {
	case !workers:
		config.Services = []string{bus.Gateway}
	case a.NeedsNoModel || config.Endpoint.Check() != nil:
		config.Services = []string{bus.Gateway, bus.Executor, bus.Verifier}
		config.NoModel = true
	default:
		config.Services = bus.Services
	}
	return a.ConnectLocal(ctx, config)
}

// ConnectLocal joins the holder of config's data folder, or hosts config's services.
func (a *App) ConnectLocal(ctx context.Context, config host.Config) (*client.Client, error) {
	return client.DialLocal(ctx, config, a.Backend(), a.Stderr.Warn)
}

// WithClient makes the body of a command that needs a gateway and no workers.
func (a *App) WithClient(act func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.Connect(command.Context(), NoWorkers)
		if err != nil {
			return err
		}
		defer c.Close()
		return act(command.Context(), c, args)
	}
}

// OnRun makes a command that acts on the run named by its one argument.
func (a *App) OnRun(use, short string, workers bool, act func(context.Context, *client.Client, *pb.Run) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: a.CompleteID,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("give one run's id, or the start of it: greenlight %s; `greenlight list` shows them", use)
			}
			c, err := a.Connect(command.Context(), workers)
			if err != nil {
				return err
			}
			defer c.Close()
			run, err := c.Find(command.Context(), args[0])
			if err != nil {
				return err
			}
			return act(command.Context(), c, run)
		},
	}
}

// CompleteID offers the shell the ids of recent runs. A shell has no place for an error, so any gives none.
func (a *App) CompleteID(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	err := option.FromEnvironment(command.Flags())
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, stop := context.WithTimeout(command.Context(), 3*time.Second)
	defer stop()
	c, err := a.Connect(ctx, NoWorkers)
	if err != nil {
		return nil, directive
	}
	defer c.Close()

	found, _ := c.ListRuns(ctx, &pb.ListRunsRequest{IdPrefix: typed})
	var ids []cobra.Completion
	for _, run := range found.GetRuns() {
		description := report.StateName(run.GetState()) + ": " + prose.Line(run.GetSpec().GetTask())
		ids = append(ids, cobra.CompletionWithDesc(run.GetId(), description))
	}
	return ids, directive
}
