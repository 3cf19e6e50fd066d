package batches

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
)

// ListCommand is `greenlight batches`, with its subcommands.
func ListCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "batches", Short: "List, show and stop batches", Args: cobra.NoArgs}
	command.RunE = withBatches(a, func(ctx context.Context, service pb.BatchServiceClient, _ []string) error {
		all := new(pb.ListBatchesResponse)
		request := new(pb.ListBatchesRequest)
		for {
			page, err := service.ListBatches(ctx, request)
			if err != nil {
				return err
			}
			all.Batches = append(all.Batches, page.GetBatches()...)
			request.PageToken = page.GetNextPageToken()
			if request.GetPageToken() == "" {
				break
			}
		}
		switch {
		case a.JSON:
			return app.PrintJSON(all)
		case len(all.GetBatches()) == 0:
			a.Stderr.Print("There are no batches.")
		default:
			a.Stdout.Batches(all.GetBatches())
		}
		return nil
	})
	command.AddCommand(showCommand(a), stopCommand(a))
	return command
}

// withBatches is WithClient for the gateway's BatchService.
func withBatches(a *app.App, act func(context.Context, pb.BatchServiceClient, []string) error) func(*cobra.Command, []string) error {
	return a.WithClient(func(ctx context.Context, c *client.Client, args []string) error {
		err := act(ctx, pb.NewBatchServiceClient(c.Conn()), args)
		return explain(err)
	})
}

func oneName(command *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("give one batch's name: %s NAME", command.CommandPath())
	}
	return nil
}

const tenantUsage = "the tenant's `name`, for the operator (default: your own)"

func showCommand(a *app.App) *cobra.Command {
	request := new(pb.GetBatchRequest)
	command := &cobra.Command{Use: "show NAME", Short: "Show where each task of a batch stands", Args: oneName}
	command.RunE = withBatches(a, func(ctx context.Context, service pb.BatchServiceClient, args []string) error {
		request.Name = args[0]
		whole := new(pb.GetBatchResponse)
		for {
			page, err := service.GetBatch(ctx, request)
			if err != nil {
				return err
			}
			whole.Batch = page.GetBatch()
			whole.Tasks = append(whole.Tasks, page.GetTasks()...)
			request.PageToken = page.GetNextPageToken()
			if request.GetPageToken() == "" {
				break
			}
		}
		if a.JSON {
			return app.PrintJSON(whole)
		}
		a.Stdout.Batch(asBatch(whole))
		return nil
	})
	command.Flags().StringVar(&request.Tenant, "tenant", "", tenantUsage)
	option.TypedOnly(command.Flags(), "tenant")
	return command
}

func asBatch(whole *pb.GetBatchResponse) *batch.Batch {
	b := &batch.Batch{Name: whole.GetBatch().GetName(), Status: whole.GetBatch()}
	for _, given := range whole.GetTasks() {
		task := &batch.Task{Task: project.Task{ID: given.GetId()}}
		task.Update(given)
		b.Tasks = append(b.Tasks, task)
	}
	for _, task := range b.Pending() {
		task.Note = b.Status.GetReason()
	}
	return b
}

func stopCommand(a *app.App) *cobra.Command {
	request := new(pb.StopBatchRequest)
	command := &cobra.Command{Use: "stop NAME", Short: "Start no more tasks of a batch", Args: oneName}
	command.RunE = withBatches(a, func(ctx context.Context, service pb.BatchServiceClient, args []string) error {
		request.Name = args[0]
		response, err := service.StopBatch(ctx, request)
		if err != nil {
			return err
		}
		counts := response.GetBatch().GetCounts()
		left := prose.Count(int(counts.GetNotStarted()), "task")
		a.Stderr.Prose("Stopped, with " + left + " not started. `greenlight batch` takes it up again.")
		unended := int(counts.GetWorking() + counts.GetWaiting())
		if unended > 0 && !request.GetCancelRuns() {
			a.Stderr.Prose("Not ended: " + prose.Count(unended, "run") + ". To cancel them too, add --cancel.")
		}
		if a.JSON {
			return app.PrintJSON(response.GetBatch())
		}
		return nil
	})
	command.Flags().BoolVar(&request.CancelRuns, "cancel", false, "also cancel its runs that have not ended")
	command.Flags().StringVar(&request.Tenant, "tenant", "", tenantUsage)
	option.TypedOnly(command.Flags(), "cancel", "tenant")
	return command
}
