package operate

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/prose"
)

// BackupCommand makes `greenlight backup`.
func BackupCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "backup FILE", Short: "Save all runs and tokens in a new file, while they go on", Args: app.OneFile}
	command.PreRunE = func(*cobra.Command, []string) error {
		if err := a.CheckStored(); err != nil {
			return fmt.Errorf("%w; give the server's --data-dir, or --server", err)
		}
		return nil
	}
	command.RunE = a.WithClient(func(ctx context.Context, c *client.Client, args []string) error {
		if args[0] == "-" || args[0] == "" {
			return errors.New("give the name of a new file, as a backup is read again to check it")
		}
		var n int
		err := app.SaveNew(args[0], func(file *os.File) error {
			stream, err := c.Backup(ctx, &pb.BackupRequest{AnyFormat: true})
			if err != nil {
				return err
			}
			if err := client.CopyStream(file, stream.Recv); err != nil {
				return err
			}
			n, err = bus.CountRuns(file)
			return err
		})
		if err != nil {
			return err
		}
		text := "Saved " + prose.Count(n, "run") + " in " + prose.Line(args[0]) + ". It holds their source code; keep it private."
		return a.Report(text, map[string]any{"file": args[0], "runs": n})
	})
	return command
}

// RestoreCommand makes `greenlight restore`.
func RestoreCommand(a *app.App) *cobra.Command {
	var store operator.NATS
	command := &cobra.Command{Use: "restore FILE", Short: "Fill a new data folder, or an empty NATS, from a backup", Args: app.OneFile}
	command.RunE = func(command *cobra.Command, args []string) error {
		if a.Server != "" {
			return errors.New("a restore needs the store itself, with no gateway running; give --data-dir or --nats in place of --server")
		}
		config, err := a.HostConfig(bus.Gateway)
		if err != nil {
			return err
		}
		config.NATS, err = store.Read(bus.Gateway)
		if err != nil {
			return err
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		n, err := host.Restore(command.Context(), config, file)
		if err != nil {
			return err
		}
		return a.Report("Restored "+prose.Count(n, "run")+".", map[string]any{"runs": n})
	}
	store.Define(command.Flags())
	return command
}
