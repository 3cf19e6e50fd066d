package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/host"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/services/executor"
)

// CleanCommand makes `greenlight clean`.
func CleanCommand(a *app.App) *cobra.Command {
	var allImages bool
	command := &cobra.Command{
		Use:   "clean",
		Short: "Remove this machine's copies of sources, its build caches and its prepared images",
		Args:  cobra.NoArgs,
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if option.Typed(command.Flags(), "server") {
			return errors.New("caches are each machine's own; run `greenlight clean` where the services run, without --server")
		}
		return clean(command.Context(), a, allImages)
	}
	flags := command.Flags()
	flags.BoolVar(&allImages, "all-images", false,
		"remove every prepared image on the engine, also those of init and of other data folders")
	flags.Var(option.Choice(&a.Sandbox, "docker", "kubernetes", "local"), "sandbox",
		"with kubernetes or local, leave the engine alone (default docker)")
	option.TypedOnly(flags, "all-images")
	return command
}

func clean(ctx context.Context, a *app.App, allImages bool) error {
	dir, err := a.Folder()
	if err != nil {
		return err
	}
	freed, err := host.ClearCaches(dir)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Removed %s of caches from %s", units.BytesSize(float64(freed)), prose.Line(dir))

	var images executor.Cleared
	if cmp.Or(a.Backend(), pb.Sandbox_SANDBOX_DOCKER) == pb.Sandbox_SANDBOX_DOCKER {
		engine := &executor.Docker{Retention: executor.Retention{Folder: dir}}
		defer engine.Close()
		images, err = engine.Clear(ctx, allImages)
		if err != nil {
			a.Stderr.Print(text + ".")
			return fmt.Errorf("cannot remove the prepared images: %w", err)
		}
		text += ", and " + prose.Count(images.Removed, "prepared image")
	}
	if images.InUse > 0 {
		a.Code = app.ExitFailed
		text += fmt.Sprintf(". Containers still run on %d more; clean again when they have ended", images.InUse)
	}
	return a.Report(text+".", map[string]any{"bytes": freed, "images": images.Removed, "images_in_use": images.InUse})
}
