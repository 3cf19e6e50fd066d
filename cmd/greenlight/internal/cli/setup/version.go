package setup

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/internal/bus"
)

// VersionCommand makes `greenlight version`.
func VersionCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version, and the format of stored data that it writes", Args: cobra.NoArgs}
	command.RunE = func(command *cobra.Command, _ []string) error {
		version := command.Root().Version
		platform := runtime.GOOS + "/" + runtime.GOARCH
		if a.JSON {
			return json.NewEncoder(os.Stdout).Encode(map[string]any{"version": version, "platform": platform, "format": bus.Format})
		}
		a.Stdout.Print(fmt.Sprintf("greenlight %s, for %s; stored format %d", version, platform, bus.Format))
		return nil
	}
	return command
}
