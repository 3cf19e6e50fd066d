package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/operator"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/prose"
)

func oneFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give the name of one file")
	}
	return nil
}

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{Use: "backup FILE", Short: "Save all runs and tokens in a new file, while they go on", Args: oneFile}
	command.PreRunE = func(*cobra.Command, []string) error {
		if err := a.checkStored(); err != nil {
			return fmt.Errorf("%w; give the server's --data-dir, or --server", err)
		}
		return nil
	}
	command.RunE = a.withClient(func(ctx context.Context, c *client, args []string) error {
		if args[0] == "-" || args[0] == "" {
			return errors.New("give the name of a new file, as a backup is read again to check it")
		}
		var n int
		err := saveNew(args[0], func(file *os.File) error {
			stream, err := c.Backup(ctx, &pb.BackupRequest{AnyFormat: true})
			if err != nil {
				return err
			}
			if err := copyStream(file, stream.Recv); err != nil {
				return err
			}
			n, err = bus.CountRuns(file)
			return err
		})
		if err != nil {
			return err
		}
		text := "Saved " + prose.Count(n, "run") + " in " + prose.Line(args[0]) + ". It holds their source code; keep it private."
		return a.report(text, map[string]any{"file": args[0], "runs": n})
	})
	return command
}

func (a *app) restoreCommand() *cobra.Command {
	var store operator.NATS
	command := &cobra.Command{Use: "restore FILE", Short: "Fill a new data folder, or an empty NATS, from a backup", Args: oneFile}
	command.RunE = func(command *cobra.Command, args []string) error {
		if a.server != "" {
			return errors.New("a restore needs the store itself, with no gateway running; give --data-dir or --nats in place of --server")
		}
		config, err := a.hostConfig(bus.Gateway)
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
		return a.report("Restored "+prose.Count(n, "run")+".", map[string]any{"runs": n})
	}
	store.Define(command.Flags())
	return command
}
